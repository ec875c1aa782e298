"""Measures between densities, least squares, Bayes' rule and the index."""
