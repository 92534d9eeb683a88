"""A robot in the forms of other tools: mjlab, Isaac Lab and BAM."""
