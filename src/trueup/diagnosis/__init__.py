"""Finding what is wrong. One file a family of checks."""
