"""Stored checkpoints name the policy by this path."""

from crib_training.sb3.policy import ScorerPolicy

__all__ = ["ScorerPolicy"]
