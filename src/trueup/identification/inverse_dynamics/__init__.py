"""Identification from logged torques, by inverse dynamics."""
