"""Logs: named channels in SI units, and the files that they come from and go to."""
