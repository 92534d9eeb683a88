"""Running a policy's network."""
