"""Spreading work over threads, or over a Ray cluster."""
