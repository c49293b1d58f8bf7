"""Any of the games, played move by move."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from crib_env.cards import Cards
from crib_env.checks import CribError, IllegalMove, brief, check_choice, check_int
from crib_env.core import state as orders
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.engine.batch import GameBatch
from crib_env.engine.seeds import STREAMS, read_seed
from crib_env.events import Event
from crib_env.games import make_rules
from crib_env.notation import FORFEIT, read_move, spell_move


class Game:
    """One game, in cards and places rather than in arrays and actions.

    Go, the cut, the show and the next deal happen by themselves.

    Args:
        players: In cribbage: 2 (the default), 3, or 4 as partners.
        target: The score that wins; by default the game's usual one.
        seed: Fixes the cards, which are those that an environment deals first for this seed.
        env: The game's environment id.
        dealer: The first dealer's seat; by default the cut decides.
        scores: The starting scores, one a side.
        deals: `(hands by seat, starter)` for each of the first deals, with three players
            optionally followed by the crib's card from the deck. Then the shuffle takes over.
        deck: In a solitaire, the 52 cards from the top.
        hands: In the pegging game, each seat's four ranks.
        stream: The purpose whose games the seed gives, as a game record names it.
        row: Which row of a batch with this seed to deal.
        **env_args: The game's other arguments, as for `gym.make`.

    Attributes:
        rules: The game and its arguments.
        moves: The moves so far, as a game record spells them.
        dealt_by_seed: Whether the seed alone gives the cards, as a game record needs.
    """

    def __init__(
        self,
        players: int | None = None,
        target: int | None = None,
        seed: int | None = None,
        *,
        env: str = "Cribbage-v0",
        dealer: int | None = None,
        scores: Sequence[int] | None = None,
        deals: Iterable[Sequence[Any]] | None = None,
        deck: Cards | None = None,
        hands: Sequence[Any] | None = None,
        stream: str = "play",
        row: int = 0,
        **env_args: Any,
    ) -> None:
        self.rules = make_rules(env, **_given(players=players, target=target), **env_args)
        options = _given(dealer=dealer, scores=scores, deals=deals, deck=deck, hands=hands)
        set_up = self.rules.read_options(options)
        self.seed = read_seed(seed)
        self.stream = check_choice("stream", stream, STREAMS)
        self.row = check_int("row", row, 0, (1 << 63) - 1)
        self.moves: list[str] = []
        self.dealt_by_seed = set_up is None
        self._batch, self._log = GameBatch(self.rules, 1), self.rules.new_log()
        self._batch.games["logging"] = 1
        self._batch.seed(self.seed, self.stream, indices=np.array([self.row]))
        self._batch.shuffle(self._batch.rows, set_up)
        self._step(orders.START)

    @property
    def _state(self) -> Struct:
        return self._batch.games[0]

    @property
    def players(self) -> int:
        """The number of seats."""
        return self.rules.seats

    @property
    def target(self) -> int:
        """The score that wins."""
        return self.rules.target

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return bool(self._state["over"])

    @property
    def to_move(self) -> int | None:
        """The seat whose turn it is, or None once the game is over."""
        return self._seat("to_move")

    @property
    def dealer(self) -> int | None:
        """The present deal's dealer. A solitaire has none."""
        return self._seat("dealer") if self.players > 1 else None

    @property
    def scores(self) -> tuple[int, ...]:
        """One entry a side. A side is a seat, or with four players `seat % 2`."""
        return self.rules.scores(self._state)

    @property
    def winner(self) -> int | None:
        """The side that has won, if any. A solitaire has no winner, nor has level pegging."""
        return self.rules.winner(self._state)

    @property
    def events(self) -> tuple[Event, ...]:
        """All that has happened, and why each point was scored."""
        return self._log.events

    def view(self, seat: int | None = None) -> Any:
        """What a seat may know.

        Args:
            seat: By default the seat to move, or seat 0 once the game is over.
        """
        seat = (self.to_move or 0) if seat is None else self._check_seat(seat)
        return self.rules.view(self._state, seat)

    def play(self, move: Any) -> None:
        """Make a move. An illegal one raises `IllegalMove` and changes nothing.

        Args:
            move: An entry of the view's `legal_moves`, or its text, as in "5H KD" or "3 4".
        """
        view, rules = self.view(), self.rules
        move = (
            read_move(rules, view, move) if isinstance(move, str) else rules.legal_move(view, move)
        )
        self._step(rules.to_code(view, move))
        self.moves.append(spell_move(move))

    def play_code(self, code: int) -> None:
        """Make a move as the compiled step takes it.

        Args:
            code: An action, or what `Seating.on_moves` is shown.
        """
        if code == orders.FORFEIT:
            return self.forfeit()
        view, rules = self.view(), self.rules
        # A code past the actions names the very card.
        exact = () if code < rules.n_actions else view.legal_moves
        move = next((move for move in exact if rules.to_code(view, move) == code), None)
        self.moves.append(spell_move(move or rules.to_move(view, code)))
        return self._step(code)

    def repeat(self, move: str) -> None:
        """Make a move of a game record.

        Args:
            move: Its text, which may be "forfeit".
        """
        if move == FORFEIT:
            self.forfeit()
        else:
            self.play(move)

    def forfeit(self) -> None:
        """The seat to move gives the game up."""
        if self.over:
            raise IllegalMove("there is nothing to forfeit: the game is over")
        self._step(orders.FORFEIT)
        self.moves.append(FORFEIT)

    def clone(self) -> Self:
        """An independent copy, with the same cards to come."""
        twin = copy.copy(self)
        twin._batch, twin._log, twin.moves = self._batch.clone(), self._log.copy(), self.moves[:]
        return twin

    def resample(self, seat: int, rng: np.random.Generator) -> Self:
        """A copy in which the cards hidden from `seat`, and the later deals, are drawn afresh.

        The draw is uniform over the deals that agree with all that the seat saw, gos included.

        Args:
            seat: Whose knowledge to keep.
            rng: The source of the draw.
        """
        seat = self._check_seat(seat)
        if not isinstance(rng, np.random.Generator):
            raise CribError(f"rng must come from numpy.random.default_rng(), not {brief(rng)}")
        twin = self.clone()
        twin.dealt_by_seed = False
        twin._batch.drop_set_up(0)
        # Pegging shows every hand, so only a counted crib leaves nothing hidden.
        if not (self.winner is not None and self.events[-2].kind == "crib"):
            self.rules.resample(twin._state, seat, int(rng.integers(1 << 63)))
        return twin

    def state(self) -> Any:
        """The hidden cards too: for critics and debugging, not for players.

        In cribbage it has the `hands`, `discarded`, `crib` and `starter` of the present deal.
        In the pegging game it is the hands by seat, and in a solitaire the deck from the top.
        """
        return self.rules.reveal(self._state)

    def __repr__(self) -> str:
        ended = "over" if self.winner is None else f"won by {self.winner}"
        status = ended if self.over else f"seat {self.to_move} to move"
        return f"<Game {'-'.join(map(str, self.scores))} of {self.target}, {status}>"

    def _step(self, code: int) -> None:
        self._batch.step(self._batch.rows, np.array([code]))
        self._log.take_from(self._state)
        self._state["n_events"] = 0

    def _seat(self, field: str) -> int | None:
        return None if (seat := int(self._state[field])) == NOBODY else seat

    def _check_seat(self, seat: int) -> int:
        return check_int("seat", seat, 0, self.players - 1)


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
