"""Chooses what to keep: whole units by their worth, and then small exchanges to land on the target."""
