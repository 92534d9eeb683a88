"""The robot.toml that `init` writes."""
