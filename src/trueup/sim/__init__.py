"""Simulating batches of a robot, with its servos, sensors and domain randomisation."""
