"""A simulated robot that stands in for a real one."""
