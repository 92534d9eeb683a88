"""Measuring how well a robot's model, or its policy, does."""
