"""Sending agents to workers, which may share no disk with us."""

import pickle
import threading
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle  # type: ignore[import-untyped]

import crib_env
from crib_agents.identity.recognition import Identity, check_copy, for_workers, identify
from crib_agents.tournaments.entrants import Member, TimeLimits
from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Chunk, Schedule
from crib_agents.tournaments.stats.counts import Outcome
from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players import Player, close_player
from crib_env.players.specs import resolve

_loaded: dict[tuple[str, str, int], Player] = {}
"""The players already loaded, by tournament, label and thread, so that each is loaded only once."""


@dataclass(frozen=True)
class PackedPlayer:
    """A player on its way to a worker. It comes only from the process that runs the tournament."""

    tournament: str
    label: str
    content: bytes | Member
    """Its pickled spec or agent; or for a thread of this process, the agent itself."""
    limits: TimeLimits
    version: str
    identity: Identity
    """Digests that the worker checks against its own files."""

    @classmethod
    def pack(
        cls, member: Member, tournament: str, schedule: Schedule, is_remote: bool, on_threads: bool
    ) -> Self:
        """Pack a network or an object whole. A worker loads any other spec for itself."""
        by_spec = member.spec is not None and member.player.digest is None
        sent = member.spec if by_spec else member.agent
        content: bytes | Member = member
        try:
            # Each seat copies a Python agent anyway. A thread gets its own copy of any other if
            # that is possible, since a policy may not be safe to call from two threads.
            if not on_threads or isinstance(member.agent, Player):
                content = cloudpickle.dumps(sent)
        except Exception as error:
            if not on_threads:
                raise CribError(
                    f"cannot send {brief(member.label)} to a worker ({error}); name it as "
                    "module:attribute, or use one worker or a ThreadPoolExecutor"
                ) from error
        # An object travels whole, but its classes are imported from the worker's own files.
        known = (
            member.identity
            if isinstance(content, bytes) and (by_spec or member.spec is None)
            else {}
        )
        identity = for_workers(known, is_remote, schedule.same_agents)
        version = crib_env.__version__
        return cls(tournament, member.label, content, schedule.limits, version, identity)

    def unpack(self, rules: Rules) -> Player:
        if self.version != crib_env.__version__:
            raise CribError(
                f"a worker has crib-env {crib_env.__version__}; install {self.version} there"
            )
        key = self.tournament, self.label, threading.get_ident()
        if key not in _loaded:
            _loaded[key] = self.limits.on(self._load(rules))
        return _loaded[key]

    def _load(self, rules: Rules) -> Any:
        if isinstance(self.content, Member):
            return self.content.agent
        try:
            agent = resolve(sent := pickle.loads(self.content), rules)
        except Exception as error:
            raise CribError(
                f"a worker cannot load {brief(self.label)}: {error}; install it there"
            ) from error
        check_copy(self.identity, identify(sent, agent), self.label)
        return agent


def play_packed(chunk: Chunk, players: list[PackedPlayer]) -> Outcome:
    return play_chunk(chunk, {player.label: player.unpack(chunk.rules) for player in players})


def release(tournament: str, *, at_once: bool = False) -> None:
    """Forget a tournament's agents in this process, and end their programs."""
    for player in [_loaded.pop(key) for key in list(_loaded) if key[0] == tournament]:
        if at_once:
            close_player(player, patience=0)
        else:
            close_player(player)
