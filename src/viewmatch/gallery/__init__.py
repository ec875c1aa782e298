"""The gallery, and the SQLite file behind it."""
