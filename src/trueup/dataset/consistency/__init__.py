"""Checks of a log against itself and against the model."""
