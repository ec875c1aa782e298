"""The page and the HTTP API: a thin face on the Python API."""
