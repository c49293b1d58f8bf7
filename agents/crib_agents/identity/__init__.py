"""Checks, without running it, that an agent is the same after a resume or on a worker."""
