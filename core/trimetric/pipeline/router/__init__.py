"""Chooses Raw, Neural or Lexical, and how many tokens to aim for."""
