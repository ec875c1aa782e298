"""Histograms, P-channels and B1 channels."""
