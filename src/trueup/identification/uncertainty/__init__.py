"""Estimates how well the logs determine the fitted values."""
