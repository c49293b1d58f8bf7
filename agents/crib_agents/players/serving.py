"""Runs any agent in a process of its own, which answers JSON requests (the `cmd:` protocol)."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from crib_env import views
from crib_env.cards import Card, Rank
from crib_env.checks import CribError, brief
from crib_env.events import Event
from crib_env.games import rules_of
from crib_env.players import BatchPlayer, Seat, adapt
from crib_env.players.program import PROTOCOL_VERSION, json_ready
from crib_env.players.specs import load, resolve
from crib_env.scoring import Part
from crib_env.views import AnyView, Move

_KINDS = views.View, views.PeggingView, views.PatienceView, views.SquaresView, views.GridView
_VIEWS: dict[str, Any] = {kind.env: kind for kind in _KINDS}
_BY_FIELDS = {
    frozenset(field.name for field in fields(kind)): kind
    for kind in (Event, Part, views.Show, views.GridRound)
}
"""Maps a set of field names to its dataclass, since a JSON object does not name its class."""


def answers(spec: str, lines: Iterable[bytes]) -> Iterator[str]:
    """Yield a JSON reply to each request. The first request says which env to load `spec` for."""
    seats: _Seats | None = None
    for message, content in map(_read, filter(bytes.strip, lines)):
        if isinstance(content, Event):
            if seats is not None:
                seats.show(message["game"], content)
            continue
        if seats is None:
            seats = _Seats(agent := resolve(spec, rules_of(content)))
            if not isinstance(agent, BatchPlayer):
                yield json.dumps({"events": adapt(agent).may_observe, "seats": True})
                continue
        yield json.dumps(seats.move(message, content), default=json_ready)
    if seats is None:
        load(spec)  # Even with no input, a bad spec is an error.


class _Seats:
    """Gives each game its own copy of the agent, and reuses the copies of finished games."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._events = defaultdict[int, list[Event]](list)
        self._seats: dict[int, Seat] = {}
        self._free: list[Seat] = []
        self._begun: set[int] = set()
        """Each game's initial RNG state. A repeat means that the calling process reused a seed."""

    def show(self, game: int, event: Event) -> None:
        self._events[game].append(event)
        if game in self._seats:
            self._seats[game].show(self._events[game])

    def move(self, request: dict[str, Any], view: AnyView) -> Move:
        if isinstance(self._agent, BatchPlayer):
            return self._agent.act(view, np.random.default_rng(request["seed"]))
        for game in request.get("ended", ()):
            self._events.pop(game, None)
            self._free += [self._seats.pop(game)] if game in self._seats else []
        if (game := request["game"]) not in self._seats:
            rng = np.random.default_rng(request["seed"])
            if request.get("generator", {}).get("bit_generator") == "PCG64":
                rng.bit_generator.state = request["generator"]
            # A reused seed repeats a deal, so drop the spare agent copies, which may remember it.
            if (start := rng.bit_generator.state["state"]["state"]) in self._begun:
                self._free, self._begun = [], set()
            self._begun.add(start)
            if self._free:
                self._seats[game] = self._free.pop()
                self._seats[game].begin(rng)
            else:
                self._seats[game] = Seat(self._agent, rng)
        return self._seats[game].ask(view, self._events[game])


def _read(line: bytes) -> tuple[dict[str, Any], AnyView | Event]:
    """Parse a line of the protocol. Return the message, and the view or event that it holds."""
    try:
        message = json.loads(line)
        kind = _VIEWS[message["env"]]
        if (version := message["version"]) != PROTOCOL_VERSION:
            raise CribError(f"the host speaks version {brief(version)}; upgrade crib-env")
        card = Rank if kind is views.PeggingView else Card
        if "event" in message:
            return message, _restore(message["event"], card)
        given = {field.name: message[field.name] for field in fields(kind)}
        # A view's constructor parses its own cards, but not the cards in its nested objects.
        nested = {name: _restore(given[name], card) for name in {"shows", "tableaus"} & set(given)}
        return message, kind(**given | nested)
    except CribError:
        raise
    except (KeyError, TypeError, ValueError):
        text = brief(line.decode(errors="replace").strip())
        raise CribError(
            f'{text} is not a message of the cmd: protocol; enter "cmd:crib serve SPEC" as an agent'
        ) from None


def _restore(value: Any, card: type[Card]) -> Any:
    """Rebuild an event, or an object nested in a view, from its parsed JSON."""
    if isinstance(value, dict):
        parts = {key: v if key == "kind" else _restore(v, card) for key, v in value.items()}
        return _BY_FIELDS[frozenset(value)](**parts)
    if isinstance(value, list):
        return tuple(_restore(item, card) for item in value)
    return card(value) if isinstance(value, str) and value != "pile" else value
