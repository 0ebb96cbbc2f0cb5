"""The small models of the `neural` extra. Nothing heavy is imported until one is needed."""
