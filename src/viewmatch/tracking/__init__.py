"""Tracking objects from frame to frame, and filtering labels and poses over time."""
