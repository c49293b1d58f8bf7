"""Where chunks of games are played: here, on local cores, on Dask or on any executor."""
