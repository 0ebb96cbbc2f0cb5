"""Finds chunks that say what another chunk already says."""
