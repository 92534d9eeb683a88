"""Training a policy with PPO. This is the only package that imports torch."""
