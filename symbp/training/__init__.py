"""Proved gradients → a plan → NumPy or compiled code → `Trainer`."""
