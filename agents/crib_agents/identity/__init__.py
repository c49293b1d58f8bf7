"""Recognising an agent or a learner without running it, for a resume or a worker."""
