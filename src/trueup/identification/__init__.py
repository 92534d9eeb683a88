"""Fits the parameters of a model to logs, and validates the result on held-out data."""
