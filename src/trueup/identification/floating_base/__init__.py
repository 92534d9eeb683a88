"""Fits a robot that walks or hangs."""
