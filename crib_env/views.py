"""What a player may know, for each game. Views are immutable and hold no hidden card."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cache
from types import UnionType
from typing import Any, ClassVar, TypeAlias, get_args, get_origin

from crib_env.cards import Card, in_order, parse_cards, parse_ranks
from crib_env.checks import CribError, brief, check_choice, check_flag, check_int, check_list
from crib_env.prebuilt import Prebuilt

Place: TypeAlias = tuple[int, int]
"""A row and a column."""
Move: TypeAlias = tuple[Any, ...]
"""A move in any of the games, such as the cards to discard or a grid's (row, column)."""
_CardMoves: TypeAlias = tuple[tuple[Card, ...], ...]


class Phase(StrEnum):
    """The two parts of a deal in which a player has a choice."""

    DISCARD = "discard"
    PEG = "peg"


class BaseView(Prebuilt):
    """The base class of every game's view."""

    __slots__ = ()

    env: ClassVar[str]
    _argument_names: ClassVar[tuple[str, ...]]
    _repr_html_: ClassVar[Callable[[Any], str]]
    """Draws a view in a notebook. `crib_env/__init__.py` sets it, to avoid a circular import."""

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        return {name: getattr(self, name) for name in self._argument_names}

    def __post_init__(self: Any) -> None:
        """Convert each field to its annotated type. This runs only for views built by hand."""
        cards = parse_ranks if isinstance(self, PeggingView) else parse_cards
        for field in fields(self):
            kind: Any = field.type
            read = _reader(kind, cards, field.name in ("hand", "discarded"))
            try:
                object.__setattr__(self, field.name, read(getattr(self, field.name)))
            except CribError as error:
                raise impossible(self, f"in its {field.name}, {error}") from None


@dataclass(frozen=True, slots=True, kw_only=True)
class View(BaseView):
    """One seat's knowledge of a game of cribbage.

    A view that you build by hand may have its cards as text and in any order, and lists for tuples.
    The functions and players that take such a view check it against the rules.
    """

    env: ClassVar[str] = "Cribbage-v0"
    _argument_names: ClassVar[tuple[str, ...]] = ("players", "target")

    phase: Phase
    """Whether the players are discarding or pegging."""
    seat: int
    """The seat of the player who has this view."""
    dealer: int
    """The seat that has the crib."""
    players: int
    """The number of seats."""
    scores: tuple[int, ...]
    """Each side's score."""
    target: int
    """The score that wins."""
    hand: tuple[Card, ...]
    """The cards still held, sorted."""
    discarded: tuple[Card, ...]
    """This seat's own cards in the crib."""
    starter: Card | None
    """The starter, or None until it is turned."""
    plays: tuple[tuple[int, Card], ...]
    """The seat and card of each play in this deal."""
    pile: tuple[Card, ...]
    """The cards laid since the count last returned to 0."""
    count: int
    """The running count in pegging: the sum of the values in `pile`."""
    gos: tuple[int, ...]
    """For each seat, the lowest count at which it said go in this deal, or 0."""
    to_move: int | None
    """The seat whose turn it is, or None once the game is over."""
    legal_moves: _CardMoves
    """This seat's legal moves. There are none when it is another seat's turn."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PeggingView(View):
    """One seat's knowledge of the pegging game.

    Its cards are `Rank`s, with one legal move for each held rank that keeps the count within 31.
    There is no discard, starter or target score. The scores are the points pegged.
    """

    env: ClassVar[str] = "CribbagePegging-v0"
    _argument_names: ClassVar = ("ranks",)

    ranks: str
    """The ranks in the deck, in order."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SolitaireView(BaseView):
    """The fields that the views of all three solitaires have."""

    _argument_names: ClassVar[tuple[str, ...]] = ("target",)

    score: int
    """The score so far."""
    target: int
    """The score that counts as a success."""
    deck: tuple[Card | None, ...]
    """The 52 cards from the top, with None for each one not seen."""
    actions: tuple[int, ...]
    """The actions taken so far."""
    legal_moves: tuple[Move, ...]
    """The legal moves. There are none once the game is over."""

    @property
    def seen(self) -> tuple[Card, ...]:
        """The cards turned so far, sorted."""
        return tuple(sorted(card for card in self.deck if card is not None))


@dataclass(frozen=True, slots=True)
class Show:
    """A scored deal of `CribbageSolitaire-v0`. The extra final hand has no crib or starter."""

    hand: tuple[Card, ...]
    crib: tuple[Card, ...]
    starter: Card | None
    hand_points: int
    crib_points: int


@dataclass(frozen=True, slots=True, kw_only=True)
class PatienceView(SolitaireView):
    """A view of the solitaire in which six hands are dealt. A move is the two cards to discard."""

    env: ClassVar[str] = "CribbageSolitaire-v0"
    _argument_names: ClassVar = ("target", "carry_starter", "last_hand")

    legal_moves: _CardMoves
    """The possible discards. There are none once the game is over."""
    carry_starter: bool
    """Whether a starter is also the next hand's first card."""
    last_hand: bool
    """Whether the deck's last four cards are scored as an extra hand."""
    hand: tuple[Card, ...]
    """The six cards to discard from, sorted."""
    shows: tuple[Show, ...]
    """The hands and cribs counted so far."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SquaresView(SolitaireView):
    """Cribbage Squares. A move is `(row, column)`, each from 0 to 3."""

    env: ClassVar[str] = "CribbageSquares-v0"

    card: Card | None
    """The card to place."""
    cells: tuple[tuple[Card | None, ...], ...]
    """The cards placed, by row and column, with None for an empty cell."""
    starter: Card | None
    """The starter, or None until the square is full."""
    line_points: tuple[int, ...]
    """Once the game ends, the points of each row from the top, then each column from the left."""
    heels: int
    """The points for heels: 2 once the starter is turned and is a jack, and otherwise 0."""


@dataclass(frozen=True, slots=True)
class GridRound:
    """One round of the grid solitaire, finished or not."""

    cells: tuple[tuple[Place, Card], ...]
    """Each face-up card, with its (row, column) on a 7×7 board. The starter lies at (3, 3)."""
    piles: tuple[tuple[Card, ...], ...]
    pile_points: tuple[int, ...]
    cut: Card | None
    """The starter, or None until it is turned over at the end of the round."""
    line_points: tuple[int, ...]
    """Once the round ends, the points of each row from the top, then each column from the left."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GridView(SolitaireView):
    """The grid solitaire. A move is `(row, column)` on a 7×7 board, or `("pile", 0 or 1)`."""

    env: ClassVar[str] = "CribbageGrid-v0"
    _argument_names: ClassVar = ("target", "rounds", "go_points")

    rounds: int
    """The number of rounds in the game."""
    go_points: bool
    """Whether a pile scores 1 for go when its count ends below 31."""
    card: Card | None
    """The card to place."""
    counts: tuple[int, ...]
    """The running count of each of the two pegging piles."""
    owed: tuple[int, ...]
    """The cards still due to (pile 0, pile 1, the grid). They get 1, 1 and 3 of every five."""
    tableaus: tuple[GridRound, ...]
    """The layout of each round so far. The last is the round in play."""


AnyView: TypeAlias = View | SolitaireView


def seat_of(view: AnyView) -> int:
    """Return the seat that a view belongs to. A solitaire's view has no such field, and gives 0."""
    return getattr(view, "seat", 0)


def impossible(view: AnyView, cause: str) -> CribError:
    return CribError(f"no game of {view.env} gives this view: {cause}")


@cache
def _reader(kind: Any, cards: Callable[[Any], Any], sort: bool = False) -> Callable[[Any], Any]:
    """Return a function that validates a user's value and converts it to the type `kind`.

    `cards` is the parser for a list of cards. With `sort`, such a list may be in any order.
    """

    def card(value: Any) -> Card:
        if len(parsed := cards(value)) != 1:
            raise CribError(f"{brief(value)} is not one card")
        return parsed[0]

    def play(value: Any) -> tuple[int, Card]:
        if len(pair := check_list("a play", value, "(seat, card)")) != 2:
            raise CribError(f"a play must be (seat, card), not {brief(value)}")
        return check_int("a number", pair[0], 0), card(pair[1])

    def hand(value: Any) -> tuple[Card, ...]:
        return tuple(sorted(cards(value)))

    def moves(value: Any) -> _CardMoves:
        listed = check_list("the moves", value, "a list", any_order=True)
        return tuple(sorted(set(map(hand, listed))))

    readers: dict[Any, Callable[[Any], Any]] = {
        int: lambda value: check_int("a number", value, 0),
        bool: lambda value: check_flag("a flag", value),
        str: lambda ranks: "".join(map(str, hand(ranks))),
        Phase: lambda value: Phase(check_choice("phase", value, tuple(Phase))),
        Card: card,
        tuple[Card, ...]: hand if sort else lambda pile: cards(in_order("the pile", pile)),
        tuple[int, Card]: play,
        _CardMoves: moves,
    }
    if kind in readers or not get_args(kind):
        return readers.get(kind, lambda value: value)
    read = _reader(get_args(kind)[0], cards)
    if get_origin(kind) is UnionType:
        return lambda value: None if value is None else read(value)
    return lambda value: tuple(map(read, check_list("the items", value, "a list")))
