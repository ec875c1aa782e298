"""Measurements of speed and accuracy. Run each from the project's root, as `python -m benchmarks.NAME`."""
