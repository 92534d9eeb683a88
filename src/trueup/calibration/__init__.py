"""Calibrates IMUs, joint encoders and touch pads from logs."""
