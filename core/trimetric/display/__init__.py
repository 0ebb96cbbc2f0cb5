"""Shows what was kept, what was dropped, and why."""
