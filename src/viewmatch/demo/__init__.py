"""Rendered objects, for the demonstration and the tests."""
