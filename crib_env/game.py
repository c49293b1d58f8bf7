"""Any of the games, played move by move."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import SUITLESS, Card, Cards
from crib_env.checks import IllegalMove, check_choice, check_int, read_key
from crib_env.core import state as orders
from crib_env.core.kernel import Struct
from crib_env.core.pegging import NOBODY
from crib_env.engine.batch import GameBatch
from crib_env.engine.seeds import STREAMS, read_seed
from crib_env.events import Event, EventLog
from crib_env.games import make_rules, rules_of
from crib_env.games.set_up import SetUp
from crib_env.notation import FORFEIT, read_move, spell_move
from crib_env.views import AnyView, Move, seat_of


class Game:
    """One game, played move by move with cards rather than with observations and actions.

    Saying go, turning the starter, counting the hands and dealing again are automatic.

    Args:
        players: In cribbage: 2 (the default), 3, or 4 as partners.
        target: The score that wins; by default the game's usual one.
        seed: Fixes the cards. They are those of an environment's first game with this seed.
        env: The game's environment id.
        dealer: The first dealer's seat; by default the cut decides.
        scores: The starting score of each side.
        deals: `(hands by seat, starter)` for each of the first deals, with three players
            optionally followed by the crib's card from the deck. Later deals are shuffled.
        deck: In a solitaire, the 52 cards from the top.
        hands: In the pegging game, each seat's four ranks.
        stream: The random stream, such as "tournament". A seed's cards differ between streams.
        row: Deal the cards that sub-environment `row` of a vector environment gets from `seed`.
        **env_args: The game's other arguments, as for `gym.make`.

    Attributes:
        rules: The game and its arguments.
        dealt_by_seed: Whether the seed alone determines the cards, as a game record requires.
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
        self.dealt_by_seed = set_up is None
        batch = GameBatch(self.rules, 1)
        batch.seed(self.seed, self.stream, indices=np.array([self.row]))
        batch.shuffle(batch.rows, set_up)
        self._begin(batch.games, self.rules.new_log(), set_up)
        self._step(orders.START)

    @classmethod
    def from_view(cls, view: AnyView, rng: np.random.Generator) -> Self:
        """Make a game that agrees with a view, drawing the hidden cards and later deals at random.

        Its `events` are those of the present deal, or all of a solitaire's, and it has no `moves`.

        Args:
            view: A view of any game.
            rng: The random generator. The draw depends only on this and on the view.
        """
        game, rules = cls.__new__(cls), rules_of(view)
        game.rules, game.seed, game.stream, game.row = rules, 0, "play", 0
        game.dealt_by_seed = False
        game._begin(*rules.rebuilder.rebuild(view))
        rules.core.resample(game._state, seat_of(view), read_key(rng))
        game._step(orders.LOOK)
        return game

    def _begin(self, games: Array, log: EventLog, set_up: SetUp | None = None) -> None:
        games["logging"] = 1
        self._hold(games.tobytes())
        self._log, self._set_up = log, set_up
        self._made: list[Move] = []
        self._spelt: tuple[str, ...] = ()

    def _hold(self, state: bytes | bytearray) -> None:
        """Store the game's state as bytes, which copy far faster than a NumPy structured array."""
        dtype = self.rules.core.STATE
        self._bytes = bytearray(state)
        self._games = np.frombuffer(self._bytes, dtype)
        self._state: Struct = self._games[0]
        self._written = memoryview(self._bytes)[dtype.fields["events"][1] :]
        self._move, self._options = self.rules.mover, self.rules.moves.options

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
        return self._to_move == NOBODY

    @property
    def to_move(self) -> int | None:
        """The seat whose turn it is, or None once the game is over."""
        return None if self._to_move == NOBODY else self._to_move

    @property
    def legal_moves(self) -> tuple[Move, ...]:
        """The legal moves of the seat to move, as its view lists them. A finished game has none."""
        return self._legal

    @property
    def moves(self) -> list[str]:
        """The moves so far as text, as a game record writes them."""
        self._spelt += tuple(map(spell_move, self._made[len(self._spelt) :]))
        return list(self._spelt)

    @property
    def dealer(self) -> int | None:
        """The seat that dealt the current hand, or None in a solitaire."""
        return int(self._state["dealer"]) if self.players > 1 else None

    @property
    def cut(self) -> tuple[Card, ...]:
        """The rank that each seat cut for first dealer. Empty unless cribbage is dealt by seed."""
        if "discard" not in self.rules.phases or not self.dealt_by_seed:
            return ()
        return tuple(SUITLESS[4 * rank] for rank in self._state["cut"][: self.players].tolist())

    @property
    def scores(self) -> tuple[int, ...]:
        """The score of each side. A side is a seat, or with four players `seat % 2`."""
        return self.rules.scores(self._state)

    @property
    def winner(self) -> int | None:
        """The side that has won, if any. A solitaire has no winner, nor has a tied pegging game."""
        return self.rules.winner(self._state)

    @property
    def events(self) -> tuple[Event, ...]:
        """The events of the game so far, which say why each point was scored."""
        return tuple(self._log.read())

    def view(self, seat: int | None = None) -> Any:
        """Return what a seat may know.

        Args:
            seat: By default the seat to move, or seat 0 once the game is over.
        """
        if seat is None:
            return self.rules.viewer(self._games, 0, self._to_move if self._legal else 0)
        return self.rules.viewer(self._games, 0, self._check_seat(seat))

    def play(self, move: Any) -> None:
        """Make a move. An illegal one raises `IllegalMove` and changes nothing.

        Args:
            move: One of the `legal_moves`, or its text, as in "5H KD" or "3 4".
        """
        index = 0
        for option in self._legal:
            if option is move:  # Try identity first, since comparing cards is slow.
                break
            index += 1
        else:
            # `read_move` and `index_of` expect a view, but read only `legal_moves`, so pass `self`.
            if isinstance(move, str):
                move = read_move(self.rules, self, move)
            index = self.rules.moves.index_of(self, move)
        self._made.append(self._legal[index])
        self._step(self._codes[index])

    def repeat(self, move: str) -> None:
        """Make a move that is read from a game record.

        Args:
            move: The move's text, which may be "forfeit".
        """
        if move == FORFEIT:
            self.forfeit()
        else:
            self.play(move)

    def forfeit(self) -> None:
        """End the game with a forfeit by the seat to move."""
        if self.over:
            raise IllegalMove("there is nothing to forfeit: the game is over")
        self.rules.loops.step(self._games, np.array([0]), np.array([orders.FORFEIT]))
        self._made.append((FORFEIT,))
        self._step(orders.LOOK)

    def clone(self) -> Self:
        """Return an independent copy, which will be dealt the same cards."""
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def resample(self, seat: int, rng: np.random.Generator) -> Self:
        """Return a copy in which the cards hidden from `seat`, and the later deals, are redrawn.

        The draw is uniform over the deals that agree with all that the seat saw, gos included.

        Args:
            seat: The seat whose view stays the same.
            rng: The random generator for the draw.
        """
        seat, key, twin = self._check_seat(seat), read_key(rng), self.clone()
        twin.dealt_by_seed, twin._set_up, twin._state["preset"] = False, None, 0
        # If the game was won by counting the crib, every card has been seen and none is redrawn.
        if self.winner is None or all(event.kind != "crib" for event in self.events[-2:]):
            self.rules.core.resample(twin._state, seat, key)
            twin._step(orders.LOOK)
        return twin

    def state(self) -> Any:
        """Return all the cards, hidden ones included. This is for critics and debugging only.

        In cribbage it has the `hands`, `discarded`, `crib` and `starter` of the present deal.
        In the pegging game it is the hands by seat, and in a solitaire the deck from the top.
        """
        return self.rules.reveal(self._state)

    def __repr__(self) -> str:
        ended = "over" if self.winner is None else f"won by {self.winner}"
        status = ended if self.over else f"seat {self.to_move} to move"
        return f"<Game {'-'.join(map(str, self.scores))} of {self.target}, {status}>"

    def _repr_html_(self) -> str:
        return self.view()._repr_html_()

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_log": self._log.copy(), "_made": self._made.copy()}
        for name in ("_games", "_state", "_written", "_move", "_options"):
            del state[name]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._hold(self._bytes)

    def _step(self, code: int) -> None:
        self._to_move, choices, size = self._move(self._games, code)
        self._legal, self._codes = self._options(choices)
        self._log.entries += self._written[:size]
        if self._set_up is not None and not self._set_up.queue_deal(self._state):
            self._set_up = None

    def _check_seat(self, seat: int) -> int:
        return check_int("seat", seat, 0, self.players - 1)


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
