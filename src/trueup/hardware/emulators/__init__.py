"""Emulated devices, which answer a driver byte for byte from a virtual robot."""
