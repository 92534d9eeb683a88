"""Logs bound to a robot, and checked against themselves and its model."""
