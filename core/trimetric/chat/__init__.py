"""Fits a conversation into a budget, in a way that keeps its opening the same from turn to turn."""
