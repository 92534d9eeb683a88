"""HTML pages and videos that show results."""
