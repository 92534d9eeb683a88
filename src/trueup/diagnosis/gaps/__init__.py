"""The three gaps, each measured with the other two held out of it."""
