"""Loads and runs the models of the `neural` extra. Nothing heavy is imported until a model is needed."""
