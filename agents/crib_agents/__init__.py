"""Experts, shipped agents, tournaments and analysis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crib_agents.analysis import analyse
    from crib_agents.datasets import collect
    from crib_agents.tournaments import tournament
    from crib_env.players.policy import from_policy
    from crib_env.players.specs import load

__all__ = ["analyse", "collect", "from_policy", "load", "tournament"]

_HOMES = {
    "analyse": "crib_agents.analysis",
    "collect": "crib_agents.datasets",
    "from_policy": "crib_env.players.policy",
    "load": "crib_env.players.specs",
    "tournament": "crib_agents.tournaments",
}


def __getattr__(name: str) -> Any:
    # Imported on use: each loads compiled code and tables that the others do not need.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'crib_agents' has no attribute {name!r}")
