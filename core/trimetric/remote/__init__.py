"""The client of a shared compression service, and what the two say to each other."""
