"""The batched simulator, and replay of logs through it."""
