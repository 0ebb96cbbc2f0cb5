"""How likely each unit is to be evidence for the query."""
