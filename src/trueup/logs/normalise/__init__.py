"""Settling the names, units and clocks of a raw table."""
