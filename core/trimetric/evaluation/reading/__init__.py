"""Finds the rows in users' data files, in the forms that spreadsheets, pandas and public data sets give them."""
