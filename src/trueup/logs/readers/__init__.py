"""One reader for each file format. They return raw tables, in the file's own names and units."""
