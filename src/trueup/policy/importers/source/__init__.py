"""Reading trainers' Python files by their syntax tree. Nothing in them is imported or run."""
