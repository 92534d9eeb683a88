"""Writing a run to disk, and showing it while it goes on."""
