"""Runs the tasks of tournaments, training and benchmarks on threads, processes or Dask."""
