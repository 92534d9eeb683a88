"""The demos of the duck and of the hand."""
