"""Identifies a robot from logged torques, by inverse dynamics."""
