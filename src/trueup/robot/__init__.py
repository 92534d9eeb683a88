"""The description of a robot: its model, its parameters, and the files that hold them."""
