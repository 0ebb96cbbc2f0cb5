"""Counting tokens, and cutting text into words and units with offsets."""
