"""The public functions. Only these write twins and reports."""
