"""Data sets of played games: collecting them, and reading them back."""

from crib_agents.datasets.dataset import Dataset

__all__ = ["Dataset"]
