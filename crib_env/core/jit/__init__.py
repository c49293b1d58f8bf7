"""Two extensions of Numba that shorten the wait for compiling. They use its internals."""
