"""Margins, ablations and counterfactuals of a policy, for any task."""
