"""How well the logs determine the fitted values."""
