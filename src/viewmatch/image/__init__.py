"""Pixels at other sizes, blurred, pooled and resampled: what every later stage is built on."""
