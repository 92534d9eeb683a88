"""Least squares, priors, covariance and sampling search. Nothing here knows about robots."""
