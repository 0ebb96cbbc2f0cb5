"""Chooses what to keep: whole units by worth first, then small exchanges and at most one cut to land on the target."""
