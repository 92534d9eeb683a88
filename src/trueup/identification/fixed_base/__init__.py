"""Fits a robot whose base is held still."""
