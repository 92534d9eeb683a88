"""The control loop, its safety checks and its sources of commands."""
