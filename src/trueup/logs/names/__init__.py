"""Parsing the names of columns and joints, for both the readers and `normalise`."""
