"""The Robot: its model, its parameters, and the files that hold them."""
