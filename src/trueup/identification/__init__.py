"""Finding the parameter values under which a model replays its logs."""
