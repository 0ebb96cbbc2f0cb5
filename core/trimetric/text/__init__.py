"""Tokens, words, languages and spans."""
