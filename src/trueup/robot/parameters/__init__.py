"""The physical parameters of a robot, with their units, bounds and priors."""
