"""Sending agents to workers, which may share no disk with us."""

import hashlib
import pickle
import threading
from dataclasses import dataclass
from typing import Self

import cloudpickle  # type: ignore[import-untyped]

import crib_env
from crib_agents.identity import MOVES, Identity, find_change, identify, named_files
from crib_agents.tournaments.entrants import Entrant, TimeLimits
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
    content: bytes
    limits: TimeLimits
    version: str
    identity: Identity
    """What the worker's own copy of the agent must agree with."""

    @classmethod
    def pack(cls, entrant: Entrant, tournament: str, schedule: Schedule, is_remote: bool) -> Self:
        """Pack a network or an object whole. A worker loads any other spec for itself."""
        by_spec = entrant.spec is not None and entrant.player.digest is None
        try:
            content = cloudpickle.dumps((entrant.spec, None) if by_spec else (None, entrant.player))
        except Exception as error:
            raise CribError(
                f"cannot send {brief(entrant.label)} to a worker ({error}); "
                "name it as module:attribute, or use one worker"
            ) from error
        identity: Identity = {}
        if by_spec and is_remote and entrant.player.runs_user_code:
            # Compiled programs and line ends differ between machines, so only play is compared.
            known = identify(None, entrant.player, schedule.rules)
            identity = {MOVES: known[MOVES]} if MOVES in known else {}
        identity |= _python_files(entrant.spec, entrant.player) if by_spec else {}
        version = crib_env.__version__
        return cls(tournament, entrant.label, content, schedule.limits, version, identity)

    def unpack(self, rules: Rules) -> Player:
        if self.version != crib_env.__version__:
            raise CribError(
                f"a worker has crib-env {crib_env.__version__}; install {self.version} there"
            )
        key = self.tournament, self.label, threading.get_ident()
        if key not in _loaded:
            try:
                spec, player = pickle.loads(self.content)
                _loaded[key] = player or self._load(spec, rules)
            except Exception as error:
                raise CribError(
                    f"a worker cannot load {brief(self.label)}: {error}; install it there"
                ) from error
        return _loaded[key]

    def _load(self, spec: str, rules: Rules) -> Player:
        player = self.limits.on(resolve(spec, rules))
        theirs = _python_files(spec, player)
        for name, digest in self.identity.items():
            if name == MOVES:
                if find_change({MOVES: digest}, self.label, None, player, rules):
                    raise CribError("it plays differently there")
            elif theirs.get(name) != digest:
                raise CribError(f"its {brief(name)} is not the tournament's")
        return player


def _python_files(spec: str | None, player: Player) -> dict[str, str]:
    """Digests of the Python files that a spec names, with line ends made alike."""
    return {
        name: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for name, path in named_files(spec, player).items()
        if path.suffix == ".py"
    }


def play_packed(chunk: Chunk, players: list[PackedPlayer]) -> Outcome:
    return play_chunk(chunk, {player.label: player.unpack(chunk.rules) for player in players})


def release(tournament: str, *, at_once: bool = False) -> None:
    """Forget a tournament's agents in this process, and end their programs."""
    for player in [_loaded.pop(key) for key in list(_loaded) if key[0] == tournament]:
        if at_once:
            close_player(player, patience=0)
        else:
            close_player(player)
