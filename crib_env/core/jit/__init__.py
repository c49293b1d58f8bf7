"""Extensions of Numba that make compiling quicker and safer. They use its internals."""
