"""The former name of `interface.py`."""

from crib_training.learners.interface import KeepGoing, Learner, seed_at

__all__ = ["KeepGoing", "Learner", "seed_at"]
