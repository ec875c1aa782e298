"""Fitting the few constants that turn the default method's cues into probabilities."""
