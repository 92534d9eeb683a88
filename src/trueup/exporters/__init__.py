"""Writes a robot in the formats of other tools: mjlab, Isaac Lab and BAM."""
