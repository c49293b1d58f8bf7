"""Sending agents to workers, which may share no disk with us."""

import hashlib
import pickle
import threading
from dataclasses import dataclass
from typing import Self

import cloudpickle  # type: ignore[import-untyped]

import crib_env
from crib_agents.sources import source_files
from crib_agents.tournaments.entrants import Entrant, TimeLimits
from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Chunk
from crib_agents.tournaments.stats.counts import Outcome
from crib_env.checks import CribError, brief
from crib_env.games import Rules
from crib_env.players import Player, close_player
from crib_env.players.specs import resolve

_loaded: dict[tuple[str, str, int], Player] = {}
"""By tournament, label and thread, so that a worker loads a model or starts a program once."""


@dataclass(frozen=True)
class PackedPlayer:
    """A player on its way to a worker. It comes only from the process that runs the tournament."""

    tournament: str
    label: str
    content: bytes
    limits: TimeLimits
    version: str
    python_files: dict[str, str]
    """The digests of those that a worker has its own copies of."""

    @classmethod
    def pack(cls, entrant: Entrant, tournament: str, limits: TimeLimits) -> Self:
        """A network travels whole. Any other spec is loaded there: its agent may not pickle."""
        by_spec = entrant.spec is not None and entrant.player.digest is None
        try:
            content = cloudpickle.dumps((entrant.spec, None) if by_spec else (None, entrant.player))
        except Exception as error:
            raise CribError(
                f"cannot send {brief(entrant.label)} to a worker ({error}); "
                "name it as module:attribute, or use one worker"
            ) from error
        files = _python_files(entrant.spec, entrant.agent) if by_spec else {}
        return cls(tournament, entrant.label, content, limits, crib_env.__version__, files)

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
        theirs = _python_files(spec, agent := resolve(spec, rules))
        for name, digest in self.python_files.items():
            if theirs.get(name) != digest:
                raise CribError(f"its {brief(name)} is not the tournament's")
        return self.limits.on(agent)


def _python_files(spec: str | None, agent: object) -> dict[str, str]:
    """Unlike a compiled program, these are the same on any machine, but for their line ends."""
    return {
        name: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for name, path in source_files(spec, agent).items()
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
