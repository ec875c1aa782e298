"""Boxes, heat maps and contact sheets."""
