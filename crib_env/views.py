"""What a player may know, for each game. Views are immutable and hold no hidden card."""

from collections.abc import Callable
from dataclasses import dataclass, fields, make_dataclass
from enum import StrEnum
from typing import Any, ClassVar, TypeAlias, TypeVar

from crib_env.cards import Card, parse_cards, parse_ranks
from crib_env.checks import (
    CribError,
    brief,
    check_choice,
    check_flag,
    check_int,
    check_list,
    in_order,
)

Place: TypeAlias = tuple[int, int]
"""A row and a column."""
Move: TypeAlias = tuple[Any, ...]
"""A move of any game."""
_V = TypeVar("_V")


class Phase(StrEnum):
    """The two parts of a deal in which a player has a choice."""

    DISCARD = "discard"
    PEG = "peg"


class BaseView:
    """What all views share, besides their fields."""

    # A view that the library makes may keep here the numbers that it was made from. They say no
    # more than its fields do, and are left out of a copy or a pickle.
    __slots__ = ("_sight",)

    _repr_html_: ClassVar[Callable[[Any], str]]
    """How a notebook shows it. The package sets this, since the drawing code imports this file."""


@dataclass(frozen=True, slots=True, kw_only=True)
class View(BaseView):
    """One seat's knowledge of a game of cribbage.

    One that is built by hand may have its cards as text and in any order, and lists for tuples.
    Whatever is then given the view checks it against the rules.
    """

    env: ClassVar[str] = "Cribbage-v0"

    phase: Phase
    """Discarding or pegging."""
    seat: int
    """Whose view it is."""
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
    """The cards of the present count."""
    count: int
    """The sum of the pile."""
    gos: tuple[int, ...]
    """By seat, the lowest count at which it said go in this deal, or 0."""
    to_move: int | None
    """A seat, or None once the game is over."""
    legal_moves: tuple[tuple[Card, ...], ...]
    """This seat's legal moves. There are none when it is another seat's turn."""

    def __post_init__(self) -> None:
        def plays(value: Any) -> tuple[tuple[int, Card], ...]:
            pairs = [_pair(play) for play in check_list("plays", value, "a list of (seat, card)")]
            return tuple((_number(seat), card(laid)) for seat, laid in pairs)

        def card(value: Any) -> Card:
            if len(parsed := cards(value)) != 1:
                raise CribError(f"{brief(value)} is not one card")
            return parsed[0]

        cards = parse_ranks if isinstance(self, PeggingView) else parse_cards
        _normalise(
            self,
            phase=lambda value: Phase(check_choice("phase", value, tuple(Phase))),
            **dict.fromkeys(("seat", "dealer", "players", "target", "count"), _number),
            **dict.fromkeys(("scores", "gos"), _numbers),
            **dict.fromkeys(("hand", "discarded"), lambda value: tuple(sorted(cards(value)))),
            starter=lambda value: None if value is None else card(value),
            plays=plays,
            pile=lambda value: cards(in_order("the pile", value)),
            to_move=lambda value: None if value is None else _number(value),
            legal_moves=lambda value: _sorted_moves(value, cards),
        )

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        return {"players": self.players, "target": self.target}


@dataclass(frozen=True, slots=True, kw_only=True)
class PeggingView(View):
    """One seat's knowledge of the pegging game.

    Its cards are `Rank`s, and there is one legal move for each rank that fits. Nothing is
    discarded, there is no starter, and the scores are the points pegged, which reach no target.
    """

    env: ClassVar[str] = "CribbagePegging-v0"

    ranks: str
    """The ranks in the deck, in order."""

    def __post_init__(self) -> None:
        View.__post_init__(self)
        _normalise(self, ranks=lambda value: "".join(map(str, sorted(parse_ranks(value)))))

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        return {"ranks": self.ranks}


@dataclass(frozen=True, slots=True, kw_only=True)
class SolitaireView(BaseView):
    """What the views of the solitaires share."""

    env: ClassVar[str]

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

    def __post_init__(self) -> None:
        _normalise(self, score=_number, target=_number, deck=_cards_or_none, actions=_numbers)

    @property
    def seen(self) -> tuple[Card, ...]:
        """The cards turned so far, sorted."""
        return tuple(sorted(card for card in self.deck if card is not None))

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        return {"target": self.target}


@dataclass(frozen=True, slots=True)
class Show:
    """One counted hand of the patience. The last four cards have no crib and no starter."""

    hand: tuple[Card, ...]
    crib: tuple[Card, ...]
    starter: Card | None
    hand_points: int
    crib_points: int


@dataclass(frozen=True, slots=True, kw_only=True)
class PatienceView(SolitaireView):
    """The six-hand patience. A move is the two cards thrown."""

    env: ClassVar[str] = "CribbageSolitaire-v0"

    carry_starter: bool
    """Whether a starter is also the next hand's first card."""
    last_hand: bool
    """Whether the four cards left over are counted."""
    hand: tuple[Card, ...]
    """The six cards, sorted."""
    shows: tuple[Show, ...]
    """The hands and cribs counted so far."""

    def __post_init__(self) -> None:
        SolitaireView.__post_init__(self)
        _normalise(
            self,
            **dict.fromkeys(("carry_starter", "last_hand"), _flag),
            hand=lambda value: tuple(sorted(parse_cards(value))),
            shows=_items,
            legal_moves=lambda value: _sorted_moves(value, parse_cards),
        )

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        rules = {"carry_starter": self.carry_starter, "last_hand": self.last_hand}
        return {"target": self.target, **rules}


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
    """At the end: the rows from the top, then the columns from the left."""
    heels: int
    """The points for heels: 2 once the starter is turned and is a jack, and otherwise 0."""

    def __post_init__(self) -> None:
        SolitaireView.__post_init__(self)
        _normalise(
            self,
            **dict.fromkeys(("card", "starter"), _card_or_none),
            cells=lambda value: tuple(map(_cards_or_none, _items(value))),
            line_points=_numbers,
            heels=_number,
            legal_moves=_places,
        )


@dataclass(frozen=True, slots=True)
class GridRound:
    """One round of the grid solitaire, finished or not."""

    cells: tuple[tuple[Place, Card], ...]
    """The face-up cards by their place on the 7×7 canvas. The cut lies at (3, 3)."""
    piles: tuple[tuple[Card, ...], ...]
    pile_points: tuple[int, ...]
    cut: Card | None
    """The cut card, or None until the round ends."""
    line_points: tuple[int, ...]
    """Once the round ends: the rows from the top, then the columns from the left."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GridView(SolitaireView):
    """The grid solitaire. A move is `(row, column)` on the canvas, or `("pile", 0 or 1)`."""

    env: ClassVar[str] = "CribbageGrid-v0"

    rounds: int
    """The number of rounds in the game."""
    go_points: bool
    """Whether a count that ends below 31 scores 1."""
    card: Card | None
    """The card to place."""
    counts: tuple[int, ...]
    """The present count of each pile."""
    owed: tuple[int, ...]
    """How many of this packet of five cards must still go to pile 0, pile 1 and the grid."""
    tableaus: tuple[GridRound, ...]
    """The rounds so far; the last is the present one."""

    def __post_init__(self) -> None:
        SolitaireView.__post_init__(self)
        _normalise(
            self,
            rounds=_number,
            go_points=_flag,
            card=_card_or_none,
            **dict.fromkeys(("counts", "owed"), _numbers),
            tableaus=_items,
            legal_moves=_places,
        )

    @property
    def env_args(self) -> dict[str, Any]:
        """The arguments of the game that this view is from."""
        return {"target": self.target, "rounds": self.rounds, "go_points": self.go_points}


AnyView: TypeAlias = View | SolitaireView


def seat_of(view: AnyView) -> int:
    """Return the seat that a view belongs to. A solitaire's view has no such field, and gives 0."""
    return getattr(view, "seat", 0)


def impossible(view: AnyView, cause: str) -> CribError:
    return CribError(f"no game of {view.env} gives this view: {cause}")


def as_given(view_class: type[_V], *slots: str) -> Callable[..., _V]:
    """Return a fast constructor for views that the library makes, whose fields need no checking.

    It takes the fields, and then any other `slots`. A frozen dataclass is slow to fill in. This
    fills a subclass that is not frozen and then changes the object's class, which is five times
    as quick.
    """

    def freeze(view: object) -> None:
        view.__class__ = view_class

    names = [*(field.name for field in fields(view_class)), *slots]  # type: ignore[arg-type]
    plain: Any = make_dataclass("Plain", names, namespace={"__post_init__": freeze})
    unfrozen = {"__setattr__": object.__setattr__, "__delattr__": object.__delattr__}
    methods = {"__init__": plain.__init__, "__post_init__": freeze, **unfrozen}
    return type(view_class.__name__, (view_class,), {"__slots__": (), **methods})


def _normalise(view: AnyView, **readers: Callable[[Any], Any]) -> None:
    for name, read in readers.items():
        try:
            object.__setattr__(view, name, read(getattr(view, name)))
        except CribError as error:
            raise impossible(view, f"in its {name}, {error}") from None


def _number(value: Any) -> int:
    return check_int("a number", value, 0)


def _numbers(value: Any) -> tuple[int, ...]:
    return tuple(map(_number, check_list("the numbers", value, "a list")))


def _flag(value: Any) -> bool:
    return check_flag("a flag", value)


def _items(value: Any) -> tuple[Any, ...]:
    return tuple(check_list("the items", value, "a list"))


def _places(value: Any) -> tuple[Move, ...]:
    return tuple(map(_items, _items(value)))


def _card_or_none(value: Any) -> Card | None:
    return None if value is None else Card(value)


def _cards_or_none(value: Any) -> tuple[Card | None, ...]:
    return tuple(map(_card_or_none, _items(value)))


def _pair(value: Any) -> list[Any]:
    if len(pair := check_list("a play", value, "(seat, card)")) != 2:
        raise CribError(f"a play must be (seat, card), not {brief(value)}")
    return pair


def _sorted_moves(moves: Any, cards: Callable[[Any], tuple[Card, ...]]) -> tuple[Move, ...]:
    listed = check_list("the moves", moves, "a list", any_order=True)
    return tuple(sorted({tuple(sorted(cards(move))) for move in listed}))
