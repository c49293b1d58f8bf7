"""Sending agents to workers, which may share no disk with us."""

import pickle
import threading
from dataclasses import dataclass

import cloudpickle  # type: ignore[import-untyped]

import crib_env
from crib_agents.tournaments.entrants import Entrant
from crib_env.checks import CribError, brief
from crib_env.engine import PARTING, Rules, adapt, resolve

_opened: dict[tuple[str, str, int], Entrant] = {}
"""By tournament, label and thread, so that a worker loads a model or starts a program once."""


@dataclass(frozen=True)
class Parcel:
    """An entrant on its way. It comes only from the process that runs the tournament."""

    tournament: str
    label: str
    content: bytes
    move_timeout: float | None
    version: str

    @classmethod
    def pack(cls, entrant: Entrant, tournament: str, move_timeout: float | None) -> "Parcel":
        """A network travels whole. Any other spec is resolved again where it is played."""
        by_spec = entrant.spec is not None and entrant.player.digest is None
        try:
            content = cloudpickle.dumps((entrant.spec, None) if by_spec else (None, entrant.player))
        except Exception as error:
            raise CribError(
                f"cannot send {brief(entrant.label)} to a worker ({error}); "
                "name it as module:attribute, or use one worker"
            ) from error
        return cls(tournament, entrant.label, content, move_timeout, crib_env.__version__)

    def open(self, rules: Rules) -> Entrant:
        if self.version != crib_env.__version__:
            raise CribError(
                f"a worker has crib-env {crib_env.__version__}; install {self.version} there"
            )
        key = self.tournament, self.label, threading.get_ident()
        if key not in _opened:
            try:
                spec, agent = pickle.loads(self.content)
                if spec is not None:
                    agent = adapt(resolve(spec, rules)).limited(self.move_timeout)
            except Exception as error:
                raise CribError(
                    f"a worker cannot load {brief(self.label)}: {error}; install it there"
                ) from error
            _opened[key] = Entrant(self.label, self.label, spec, agent)
        return _opened[key]


def release(tournament: str, patience: float = PARTING) -> None:
    """Forget a tournament's agents in this process, and end their programs."""
    for key in list(_opened):
        if key[0] == tournament:
            _opened.pop(key).player.close(patience)
