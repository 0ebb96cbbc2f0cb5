"""Shows what was kept and what was dropped."""
