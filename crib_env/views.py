"""What a player may know, for each game. Views are immutable and hold no hidden card."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, TypeAlias

from crib_env.cards import Card

Place: TypeAlias = tuple[int, int]
"""A row and a column."""
Move: TypeAlias = tuple[Any, ...]
"""A move of any game."""


class Phase(StrEnum):
    """The two parts of a deal in which a player has a choice."""

    DISCARD = "discard"
    PEG = "peg"


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """One seat's knowledge of a game of cribbage."""

    env: ClassVar[str] = "Cribbage-v0"

    phase: Phase
    seat: int
    dealer: int
    players: int
    scores: tuple[int, ...]
    """By side."""
    target: int
    hand: tuple[Card, ...]
    """The cards still held, sorted."""
    discarded: tuple[Card, ...]
    """This seat's own cards in the crib."""
    starter: Card | None
    plays: tuple[tuple[int, Card], ...]
    """The seat and card of each play in this deal."""
    pile: tuple[Card, ...]
    """The cards of the present count."""
    count: int
    gos: tuple[int, ...]
    """By seat, the lowest count at which it said go in this deal, or 0."""
    to_move: int | None
    legal_moves: tuple[tuple[Card, ...], ...]
    """Empty off turn."""

    @property
    def env_args(self) -> dict[str, Any]:
        return {"players": self.players, "target": self.target}


@dataclass(frozen=True, slots=True, kw_only=True)
class SolitaireView:
    """What the views of the solitaires share."""

    env: ClassVar[str]

    score: int
    target: int
    deck: tuple[Card | None, ...]
    """The 52 cards from the top, with None for each one not seen."""
    actions: tuple[int, ...]
    """The actions taken so far."""
    legal_moves: tuple[Move, ...]
    """Empty once the game is over."""

    @property
    def seen(self) -> tuple[Card, ...]:
        return tuple(sorted(card for card in self.deck if card is not None))

    @property
    def env_args(self) -> dict[str, Any]:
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
    last_hand: bool
    hand: tuple[Card, ...]
    shows: tuple[Show, ...]

    @property
    def env_args(self) -> dict[str, Any]:
        rules = {"carry_starter": self.carry_starter, "last_hand": self.last_hand}
        return {"target": self.target, **rules}


@dataclass(frozen=True, slots=True, kw_only=True)
class SquaresView(SolitaireView):
    """Cribbage Squares. A move is `(row, column)`, each from 0 to 3."""

    env: ClassVar[str] = "CribbageSquares-v0"

    card: Card | None
    """The card to place."""
    cells: tuple[tuple[Card | None, ...], ...]
    """By row and column."""
    starter: Card | None
    line_points: tuple[int, ...]
    """At the end: the rows from the top, then the columns from the left."""
    heels: int


@dataclass(frozen=True, slots=True)
class GridRound:
    """One round of the grid solitaire, finished or not."""

    cells: tuple[tuple[Place, Card], ...]
    """The face-up cards by their place on the 7×7 canvas. The cut lies at (3, 3)."""
    piles: tuple[tuple[Card, ...], ...]
    pile_points: tuple[int, ...]
    cut: Card | None
    """None until the round ends."""
    line_points: tuple[int, ...]
    """Once the round ends: the rows from the top, then the columns from the left."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GridView(SolitaireView):
    """The grid solitaire. A move is `(row, column)` on the canvas, or `("pile", 0 or 1)`."""

    env: ClassVar[str] = "CribbageGrid-v0"

    rounds: int
    go_points: bool
    card: Card | None
    """The card to place."""
    counts: tuple[int, ...]
    """The present count of each pile."""
    owed: tuple[int, ...]
    """The cards that this packet still owes to pile 0, pile 1 and the grid."""
    tableaus: tuple[GridRound, ...]
    """The rounds so far; the last is the present one."""

    @property
    def env_args(self) -> dict[str, Any]:
        return {"target": self.target, "rounds": self.rounds, "go_points": self.go_points}


AnyView: TypeAlias = View | SolitaireView
