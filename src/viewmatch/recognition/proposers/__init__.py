"""Proposers suggest which taught views may lie where in a picture. Each is independent of the others."""
