"""Aligning a view with a picture, and measuring how well they agree."""
