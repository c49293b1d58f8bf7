"""Factories for the `expert`, `nash` and `ppo` agents, and re-exports of the agent loaders."""

from pkgutil import resolve_name
from typing import Any

from crib_agents.data import DATA
from crib_env.checks import CribError
from crib_env.players import BatchPlayer
from crib_env.players.agent_file import NetworkAgent, read_agent
from crib_env.players.policies.functions import from_policy
from crib_env.players.policies.onnx import from_onnx
from crib_env.players.specs import load, read_sample

__all__ = ["expert", "from_onnx", "from_policy", "load", "nash", "ppo"]

# Each game's expert is imported only when needed, so that other games' kernels are not loaded.
_EXPERTS = {
    "Cribbage-v0": "expert.player:Expert",
    "CribbageGrid-v0": "solitaires.players:GridExpert",
    "CribbagePegging-v0": "pegging.expert.player:PeggingExpert",
    "CribbageSolitaire-v0": "solitaires.players:PatienceExpert",
    "CribbageSquares-v0": "solitaires.players:SquaresExpert",
}


def expert(env: str, env_args: dict[str, Any], **options: Any) -> BatchPlayer:
    return resolve_name(f"crib_agents.{_EXPERTS[env]}")(**options)


def ppo(env: str, env_args: dict[str, Any], **options: Any) -> NetworkAgent:
    return _shipped("ppo", env, f"crib train --env {env}", options)


def nash(env: str, env_args: dict[str, Any], **options: Any) -> NetworkAgent:
    """Load the self-play agent. Its strategy is mixed, so it samples its moves by default."""
    return _shipped("nash", env, "crib train --recipe nash", {"sample": 1} | options)


def _shipped(name: str, env: str, command: str, options: dict[str, Any]) -> NetworkAgent:
    path = DATA / f"{name}-{env}.safetensors"
    if not path.exists():
        raise CribError(f"no {name} agent ships for {env}; make one with `{command}`")
    return read_agent(path, read_sample(options))
