"""Estimators that each measure one effect by a method of their own."""
