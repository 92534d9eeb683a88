"""The gaps in proprioception, touch and dynamics, each measured apart from the other two."""
