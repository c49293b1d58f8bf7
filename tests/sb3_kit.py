"""Helpers for the tests of Stable-Baselines3 models."""

from crib_training.sb3.export import convert
from crib_training.sb3.models import saved_model


def read_model(*arguments, **options):
    """Convert a saved model, as `crib export` does."""
    return convert(saved_model(*arguments, **options))
