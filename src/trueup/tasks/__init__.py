"""The tasks that a policy is trained and judged on, with their commands, rewards and metrics."""
