"""Asks an agent for its probabilities at the pegging tree's decisions, or refuses if it cannot."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from crib_agents.pegging.hands import DEALER, HANDS
from crib_agents.pegging.positions import earlier_turns, set_out
from crib_agents.pegging.strategies import BATCH
from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.core.kernel import array_kernel
from crib_env.core.rng import derive
from crib_env.game import Game
from crib_env.games import Rules
from crib_env.players import BatchPlayer, Player, Seat, adapt
from crib_env.players.policies.recurrent import RecurrentAgent
from crib_env.views import PeggingView, View

_DRAWS = "it draws its moves at random, and gives no probabilities(view) by which to weigh them"
_WAVERS = "it gave two answers at one position; give it probabilities(view), or make it repeatable"
_HAS_MEMORY = (
    "it has memory, and these positions do not follow from its own discards; "
    f"only in {PeggingView.env} can each be replayed to it"
)
_ASK_AGAIN = 16
"""One position in this many is asked twice, to catch an agent that is secretly random."""


def asker(agent: Any, rules: Rules, nodes: Array) -> "Asker":
    if isinstance(agent, RecurrentAgent):
        return _RecurrentAsker(agent, rules, nodes)
    kind = _BatchAsker if isinstance(agent, BatchPlayer) else _ViewAsker
    return kind(agent, rules, nodes)


class Asker(ABC):
    """Asks an agent how likely it is to lay each rank, at given nodes with given hands."""

    def __init__(self, agent: Any, rules: Rules, nodes: Array) -> None:
        self.agent, self.rules, self.nodes = agent, rules, nodes
        self.is_thread_safe = isinstance(agent, BatchPlayer) and agent.suits_threads
        self._pegging_only = rules.phases == ("peg",)
        self._per_thread = threading.local()

    def __call__(self, at: Array, hands: Array) -> Array:
        if not hasattr(self._per_thread, "games"):
            self._per_thread.games = self.rules.new_states(BATCH)
        games = self._per_thread.games[: len(at)]
        set_out(self.nodes, at, hands, games, self._pegging_only)
        # In both games, the last thirteen actions are the ranks.
        return self._chances(games, at, hands)[:, -13:]

    @abstractmethod
    def _chances(self, games: Array, at: Array, hands: Array) -> Array: ...


class _BatchAsker(Asker):
    _is_repeatable = False

    def _chances(self, games: Array, at: Array, hands: Array) -> Array:
        rows = np.arange(len(games))
        chances = self.agent.chances(self.rules, games, rows)
        if _has_drawn(games, at, hands):
            raise CribError(_DRAWS)
        # A network left in training mode with dropout is random without using our generator.
        if self.agent.runs_user_code and not self._is_repeatable:
            self._is_repeatable = True
            if not np.allclose(chances, self.agent.chances(self.rules, games, rows), atol=1e-4):
                raise CribError(
                    "its function gave two answers at one position; it must return the policy's "
                    "scores or probabilities, with no draw or dropout in them"
                )
        return chances


@array_kernel
def _has_drawn(games: Array, at: Array, hands: Array) -> bool:
    """Return whether an agent drew a random number, by checking the state that `set_out` seeded."""
    drawn = False
    for k in range(len(games)):
        drawn |= games[k].rng_state[games[k].to_move] != derive(at[k], hands[k])
    return drawn


class _RecurrentAsker(Asker):
    """Asks a recurrent policy, after replaying its earlier turns to rebuild its hidden state."""

    def _chances(self, games: Array, at: Array, hands: Array) -> Array:
        if not self._pegging_only:
            raise CribError(_HAS_MEMORY)
        states, before = self.agent.fresh_states(len(at)), self.rules.new_states(len(at))
        for nodes, held in earlier_turns(self.nodes, at, hands):
            rows = np.flatnonzero(nodes >= 0)
            # A node and a hand fix all that came before, so each pair is worked out once.
            keys = nodes[rows] * HANDS + held[rows]
            _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
            asked = rows[firsts]
            set_out(self.nodes, nodes[asked], held[asked], before, True)
            self.agent.step(self.rules, before, np.arange(len(asked)), after := states[asked])
            states[rows] = after[copies]
        return self.agent.step(self.rules, games, np.arange(len(games)), states)[0]


class _ViewAsker(Asker):
    def __init__(self, agent: Any, rules: Rules, nodes: Array) -> None:
        super().__init__(agent, rules, nodes)
        self._has_memory = hasattr(agent, "new_game") or hasattr(agent, "observe")
        if self._has_memory and not self._pegging_only:
            raise CribError(_HAS_MEMORY)
        self._rng = np.random.default_rng(0)
        self._unused = self._rng.bit_generator.state
        # A copy is asked, as in a game, so that the user's own object never changes.
        self._player = None if self._has_memory else Seat(adapt(agent), rules, self._rng).agent

    def _chances(self, games: Array, at: Array, hands: Array) -> Array:
        chances = np.zeros((len(games), self.rules.n_actions))
        for row, game in enumerate(games):
            view = self.rules.view(game, int(game["to_move"]))
            chances[row] = self._ask(view)
            if row % _ASK_AGAIN == 0 and not np.allclose(chances[row], self._ask(view), atol=1e-4):
                raise CribError(_WAVERS)
        return chances

    def _ask(self, view: Any) -> Array:
        player: Any = self._replayed(view) if self._has_memory else self._player
        if hasattr(player, "probabilities"):
            return self._read(view, player.probabilities(view))
        return self._read(view, {self._act(player, view, _DRAWS): 1})

    def _act(self, player: Any, view: View, refusal: str) -> Any:
        move = self.rules.moves.legal(view, player.act(view, self._rng))
        # An outside program is always sent a seed. Only asking twice shows whether it uses it.
        if not isinstance(self.agent, Player) and self._rng.bit_generator.state != self._unused:
            raise CribError(refusal)
        return move

    def _read(self, view: View, answer: Any) -> Array:
        if not isinstance(answer, Mapping):
            raise CribError(f"probabilities(view) must map moves to chances, not {brief(answer)}")
        chances = np.zeros(self.rules.n_actions)
        for move, chance in answer.items():
            if not 0 <= float(chance) < math.inf:
                raise CribError(
                    f"probabilities(view) gave {brief(move)} the chance {brief(chance)}"
                )
            if chance:
                chances[self.rules.moves.to_action(view, move)] += float(chance)
        if not chances.any():
            raise CribError("probabilities(view) gave chances that sum to 0")
        return chances / chances.sum()

    def _replayed(self, view: PeggingView) -> Any:
        """Return a fresh player that has played this view's deal from its start."""
        game = Game(env=view.env, dealer=DEALER, hands=_deal_of(view), ranks=view.ranks)
        seat = Seat(adapt(self.agent), self.rules, self._rng)
        refusal = "it has memory and draws its moves at random, so no line can be replayed to it"
        for mover, card in view.plays:
            if mover == view.seat:
                seat.show(game.events)
                if self._act(seat.agent, game.view(), refusal) != (card,):
                    raise CribError(refusal)
            game.play((card,))
        seat.show(game.events)
        return seat.agent


def _deal_of(view: PeggingView) -> list[list[Any]]:
    """Invent two hands that lead to a view. The player is never shown the invented hidden cards."""
    held = Game.from_view(view, np.random.default_rng(0)).state()
    return [[*held[seat], *(card for by, card in view.plays if by == seat)] for seat in range(2)]
