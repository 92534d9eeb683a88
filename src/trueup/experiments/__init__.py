"""Storage and comparison of a project's iterations."""
