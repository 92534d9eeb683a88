"""Binding logs to a robot, checking them, and cutting them into windows and splits."""
