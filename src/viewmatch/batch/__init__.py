"""Many files over threads or a Dask cluster."""
