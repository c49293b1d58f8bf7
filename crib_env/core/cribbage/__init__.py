"""The compiled rules of cribbage for two to four players, which `core.batch` calls in its loops."""

# ruff: noqa: F401 (`batch` looks these names up on this module)
from crib_env.core.cribbage.baselines import baseline
from crib_env.core.cribbage.observation import observe, restore
from crib_env.core.cribbage.resampling import resample
from crib_env.core.cribbage.rules import STATE, choices, init, legal, returns, step
