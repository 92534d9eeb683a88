"""Results as pages and as JSON."""
