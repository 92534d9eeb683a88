"""Designing motions that excite a robot's parameters within its limits."""
