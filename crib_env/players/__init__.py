"""The agent interface, the parsing of agent names, and the adapters that ask agents for moves."""

from crib_env.players.interface import Agent, BatchPlayer, Player
from crib_env.players.names import Baseline
from crib_env.players.program import Program
from crib_env.players.seat import Seat, private_rng
from crib_env.players.view_player import adapt

__all__ = ["Agent", "Baseline", "BatchPlayer", "Player", "Program", "Seat", "adapt", "private_rng"]
