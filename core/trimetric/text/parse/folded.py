"""The keys of a list of records that is written as columns and rows."""

COLUMNS, SHARED, ROWS = "columns", "in_every_row", "rows"
