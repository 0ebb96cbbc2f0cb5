"""The faithfulness guard: checks an output against its source, and relaxes the target when it falls short."""
