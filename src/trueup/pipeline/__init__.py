"""Commands that call other commands: `loop`, `history` and `compare`."""
