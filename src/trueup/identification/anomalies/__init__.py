"""Estimates all parameters together, and finds those outside the spread of healthy robots."""
