"""A batch of games, who sits where, and episodes.

`__all__` is all that the packages above may use of `games`, `players` and this package, and
import-linter holds them to it. It is no promise to users; docs/architecture.md explains the names.
"""

from crib_env.core.cribbage.rules import SOURCES
from crib_env.core.kernel import Array
from crib_env.core.solitaire.common import SCORE_SCALE
from crib_env.engine.adapters import METADATA, check_render_mode, render, running, unit_box
from crib_env.engine.batch import GameBatch
from crib_env.engine.episodes import Episodes
from crib_env.engine.seating import PlayerFault
from crib_env.engine.seeds import STREAMS, stream_key
from crib_env.games import Rules, make_rules, rules_class, rules_of
from crib_env.games.base import MAX_TARGET, OBSERVATION_VERSION, OBSERVATIONS
from crib_env.players.agent_file import BEST_AGENT, NetworkAgent, read_agent
from crib_env.players.baselines import Baseline
from crib_env.players.networks import CONSTANT, ActionFeatures, Mlp, Scorer
from crib_env.players.policy import from_policy
from crib_env.players.program import PREFIX, plain
from crib_env.players.protocol import Agent, BatchPlayer, Player
from crib_env.players.specs import (
    ENTRY_POINT_GROUP,
    Spec,
    agent_names,
    infer_game,
    load,
    read_sample,
    read_value,
    resolve,
    with_delegate,
)
from crib_env.players.view_player import Seat, adapt, private_rng

__all__ = [
    "BEST_AGENT",
    "CONSTANT",
    "ENTRY_POINT_GROUP",
    "MAX_TARGET",
    "METADATA",
    "OBSERVATIONS",
    "OBSERVATION_VERSION",
    "PREFIX",
    "SCORE_SCALE",
    "SOURCES",
    "STREAMS",
    "ActionFeatures",
    "Agent",
    "Array",
    "Baseline",
    "BatchPlayer",
    "Episodes",
    "GameBatch",
    "Mlp",
    "NetworkAgent",
    "Player",
    "PlayerFault",
    "Rules",
    "Scorer",
    "Seat",
    "Spec",
    "adapt",
    "agent_names",
    "check_render_mode",
    "from_policy",
    "infer_game",
    "load",
    "make_rules",
    "plain",
    "private_rng",
    "read_agent",
    "read_sample",
    "read_value",
    "render",
    "resolve",
    "rules_class",
    "rules_of",
    "running",
    "stream_key",
    "unit_box",
    "with_delegate",
]
