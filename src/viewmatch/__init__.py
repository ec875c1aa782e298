"""Recognise objects and places from a few pictures."""
