"""Measures this machine, and fits the router's thresholds to it (arXiv 2609.17564, sections 3.3 and 6)."""
