"""Local processes and Dask clusters, which run tournaments and training alike."""
