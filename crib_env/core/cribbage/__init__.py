"""Cribbage for two to four seats: the kernels that `batch` drives."""

from crib_env.core.cribbage.baselines import baseline
from crib_env.core.cribbage.encoding import observe
from crib_env.core.cribbage.rules import RECORD, earned, init, legal, step

__all__ = ["RECORD", "baseline", "earned", "init", "legal", "observe", "step"]
