"""Propose: which taught views may lie where in a picture. Each file is one way to guess, and knows of no other."""
