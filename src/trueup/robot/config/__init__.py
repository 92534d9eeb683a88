"""The tables of robot.toml."""
