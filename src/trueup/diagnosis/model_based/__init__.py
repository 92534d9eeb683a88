"""Finding physical causes by simulation."""
