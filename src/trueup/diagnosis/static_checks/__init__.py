"""Checks of a model and a policy that need no log."""
