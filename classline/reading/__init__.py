"""From files, DataFrames and requests to a table of typed columns."""
