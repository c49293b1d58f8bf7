"""Keeps `crib_training.policy.ScorerPolicy` importable, as stored checkpoints name that path."""

from crib_training.sb3.policy import ScorerPolicy

__all__ = ["ScorerPolicy"]
