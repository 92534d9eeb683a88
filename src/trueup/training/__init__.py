"""Retraining a policy. Only `learner` and `distil` need torch."""
