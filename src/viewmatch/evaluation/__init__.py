"""How good a gallery is: metrics and the report."""
