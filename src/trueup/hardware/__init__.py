"""Running robots: drivers, emulators, the control loop and its recording."""
