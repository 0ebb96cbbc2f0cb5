"""Fits a conversation into a model's window."""
