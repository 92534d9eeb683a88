"""Fitting a robot that walks or hangs."""
