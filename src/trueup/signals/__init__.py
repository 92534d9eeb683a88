"""Signal processing that knows no robot."""
