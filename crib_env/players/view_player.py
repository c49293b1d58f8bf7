"""Agents that are asked one view at a time, as players of whole batches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crib_env.core.kernel import Array, Struct
from crib_env.games import Rules
from crib_env.players.protocol import Agent, Chooser, Player
from crib_env.players.timeouts import within


def adapt(agent: Agent | Player) -> Player:
    """The one place that tells the kinds of agent apart."""
    return agent if isinstance(agent, Player) else PythonPlayer(agent)


class ViewPlayer(Player):
    """Has an `Agent` of its own for each seat of each game."""

    batched = False
    runs_user_code = True

    def chooser(self, rules: Rules) -> Chooser:
        return _AskByView(self, rules)


@dataclass(frozen=True, eq=False)
class PythonPlayer(ViewPlayer):
    """A user's object with `act` or `new_game`."""

    agent: Any
    seconds: float | None = None

    def new_game(self) -> Agent:
        has_memory = hasattr(self.agent, "new_game")
        fresh = within(self.seconds, self.agent.new_game) if has_memory else self.agent
        return PythonPlayer(fresh, self.seconds)

    def act(self, view: Any, rng: np.random.Generator) -> Any:
        return within(self.seconds, self.agent.act, view, rng)

    def limited(self, seconds: float | None) -> Player:
        return PythonPlayer(self.agent, seconds)


@dataclass(frozen=True)
class _SeatState:
    serial: int
    """Of the game that it belongs to."""
    agent: Agent
    rng: np.random.Generator


class _AskByView:
    def __init__(self, player: ViewPlayer, rules: Rules) -> None:
        self._player, self._rules = player, rules
        self._states: dict[tuple[int, int], _SeatState] = {}

    def __call__(self, games: Array, rows: Array) -> Array:
        return np.array([self._ask(games[row], row) for row in rows.tolist()], np.int64)

    def _ask(self, game: Struct, row: int) -> int:
        seat, serial = int(game["to_move"]), int(game["serial"])
        state = self._states.get((row, seat))
        if state is None or state.serial != serial:
            rng = np.random.default_rng(int(game["rng_state"][seat]) % (1 << 64))
            state = self._states[row, seat] = _SeatState(serial, self._player.new_game(), rng)
        view = self._rules.view(game, seat)
        return self._rules.to_code(view, state.agent.act(view, state.rng))
