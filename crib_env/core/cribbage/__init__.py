"""Cribbage for two to four seats: the kernels that `batch` drives."""

from crib_env.core.cribbage.baselines import baseline
from crib_env.core.cribbage.observation import observe, restore
from crib_env.core.cribbage.rules import STATE, init, legal, returns, step

__all__ = ["STATE", "baseline", "init", "legal", "observe", "restore", "returns", "step"]
