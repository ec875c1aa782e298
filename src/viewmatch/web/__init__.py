"""The page and the HTTP API: a thin layer over the Python API."""
