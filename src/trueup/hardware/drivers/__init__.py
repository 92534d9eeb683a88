"""The drivers of real devices, and of the virtual robot."""
