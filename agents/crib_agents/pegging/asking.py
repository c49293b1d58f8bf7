"""Queries an agent's move probabilities in pegging positions, or says why that cannot be done."""

import math
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from crib_agents.pegging.hands import DEALER, HANDS, with_rank
from crib_agents.pegging.positions import set_out
from crib_agents.pegging.states import PublicStates, previous_card
from crib_agents.pegging.strategies import BATCH
from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.core.kernel import array_kernel
from crib_env.game import Game
from crib_env.games import Rules
from crib_env.players import BatchPlayer, Player, Seat
from crib_env.players.policies.recurrent import RecurrentAgent
from crib_env.views import PeggingView, View

_DRAWS = "it draws its moves at random, and gives no probabilities(view) by which to weigh them"
_WAVERS = "it gave two answers at one position; give it probabilities(view), or make it repeatable"
_ASK_AGAIN = 16
"""At every 16th position the agent is queried twice, to detect hidden randomness."""


def asker(agent: Any, rules: Rules, public: PublicStates) -> "Asker":
    """Return a function object that queries an agent's move probabilities in pegging positions."""
    if isinstance(agent, BatchPlayer):
        return Asker(agent, rules, public)
    if _has_memory(agent) and "discard" in rules.phases:
        raise CribError(
            "it has memory, and these positions do not follow from its own discards; "
            f"only in {PeggingView.env} can each be replayed to it"
        )
    kind = _RecurrentAsker if isinstance(agent, RecurrentAgent) else _ViewAsker
    return kind(agent, rules, public)


def _has_memory(agent: Any) -> bool:
    return hasattr(agent, "new_game") or hasattr(agent, "observe")


class Asker(threading.local):
    """Asks a `BatchPlayer` how likely it is to lay each rank, at given nodes with given hands.

    It is thread-local, so that each thread sets up its positions in an array of its own.
    """

    def __init__(self, agent: Any, rules: Rules, public: PublicStates) -> None:
        self.agent, self.rules, self.public = agent, rules, public
        self._games, self._is_repeatable = rules.new_states(BATCH), False

    def _positions(self, at: Array, hands: Array) -> Array:
        """Return a game state for each decision. The next call overwrites them."""
        games = self._games[: len(at)]
        set_out(self.public.nodes, at, hands, games, "discard" not in self.rules.phases)
        return games

    def __call__(self, at: Array, hands: Array) -> Array:
        games, rows = self._positions(at, hands), np.arange(len(at))
        generators = games["rng_state"][:, games["to_move"][0]]  # All games have the same mover.
        unused, chances = generators.copy(), self.agent.chances(self.rules, games, rows)
        if (generators != unused).any():
            raise CribError(_DRAWS)
        # On the first call, query twice to catch other sources of randomness, such as dropout.
        if self.agent.runs_user_code and not self._is_repeatable:
            self._is_repeatable = True
            if not np.allclose(chances, self.agent.chances(self.rules, games, rows), atol=1e-4):
                raise CribError(
                    "its function gave two answers at one position; it must return the policy's "
                    "scores or probabilities, with no draw or dropout in them"
                )
        return chances[:, -13:]  # The last 13 actions lay the 13 ranks. Any before them discard.


class _RecurrentAsker(Asker):
    """Asks a recurrent policy, after replaying its earlier turns to rebuild its hidden state."""

    def __call__(self, at: Array, hands: Array) -> Array:
        return self._step(at, hands)[0]

    def _step(self, at: Array, hands: Array) -> tuple[Array, Array]:
        """Return the probabilities at some decisions, and the policy's hidden states after them."""
        first = self.public.states[self.public.of_node[at[0]]]
        cards = int(first["left"][first["to_move"]])  # The same for all these decisions.
        if cards == 4:
            states = self.agent.fresh_states(len(at))
        else:  # Many decisions share the same previous turn, so replay each such turn only once.
            earlier = _previous_decisions(self.public, at, hands, cards)
            distinct, copies = np.unique(earlier, return_inverse=True)
            states = self._step(*np.divmod(distinct, HANDS))[1][copies]
        games = self._positions(at, hands)
        return self.agent.step(self.rules, games, np.arange(len(at)), states)[0], states


@array_kernel
def _previous_decisions(public: PublicStates, at: Array, hands: Array, cards: int) -> Array:
    """Return the same player's previous decision for each one given, as `node * HANDS + hand`."""
    previous = np.empty(len(at), np.int64)
    for k in range(len(at)):
        node, rank = previous_card(public, at[k])
        previous[k] = node * HANDS + with_rank(cards, hands[k], rank)
    return previous


class _ViewAsker(Asker):
    """Asks a Python agent or an outside program, one view at a time."""

    def __init__(self, agent: Any, rules: Rules, public: PublicStates) -> None:
        super().__init__(agent, rules, public)
        self._rng = np.random.default_rng(0)
        self._unused = self._rng.bit_generator.state
        # Query a copy of the agent, as games do, so that the user's own object never changes.
        self._player = None if _has_memory(agent) else Seat(agent, self._rng).agent

    def __call__(self, at: Array, hands: Array) -> Array:
        chances = np.zeros((len(at), self.rules.n_actions))
        for row, game in enumerate(self._positions(at, hands)):
            view = self.rules.view(game, int(game["to_move"]))
            chances[row] = self._ask(view)
            if row % _ASK_AGAIN == 0 and not np.allclose(chances[row], self._ask(view), atol=1e-4):
                raise CribError(_WAVERS)
        return chances[:, -13:]

    def _ask(self, view: Any) -> Array:
        player: Any = self._replayed(view) if self._player is None else self._player
        if hasattr(player, "probabilities"):
            return self._read(view, player.probabilities(view))
        return self._read(view, {self._act(player, view, _DRAWS): 1})

    def _act(self, player: Any, view: View, refusal: str) -> Any:
        move = self.rules.moves.legal(view, player.act(view, self._rng))
        # Using `rng` shows that an agent is random. External programs are exempt: `rng` seeds them.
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
        # The opponent's hidden cards are invented, but the player is never shown them.
        held = Game.from_view(view, np.random.default_rng(0)).state()
        hands = [[*held[seat], *(card for by, card in view.plays if by == seat)] for seat in (0, 1)]
        game = Game(env=view.env, dealer=DEALER, hands=hands, ranks=view.ranks)
        seat = Seat(self.agent, self._rng)
        refusal = "it has memory and draws its moves at random, so no line can be replayed to it"
        for mover, card in view.plays:
            if mover == view.seat:
                seat.show(game.events)
                if self._act(seat.agent, game.view(), refusal) != (card,):
                    raise CribError(refusal)
            game.play((card,))
        seat.show(game.events)
        return seat.agent
