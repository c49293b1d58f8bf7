"""`CardTable` holds the cards and scores to display, whether as text, a picture or HTML."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crib_env.cards import Card
from crib_env.events import Event
from crib_env.views import GridView, Move, PatienceView, PeggingView, Phase, SquaresView, View

SOLITAIRE_TITLES = {
    PatienceView.env: "Cribbage solitaire",
    SquaresView.env: "Cribbage Squares",
    GridView.env: "Grid solitaire",
}
_SEATS_FROM_YOU = {
    2: ("You", "Opponent"),
    3: ("You", "Left", "Right"),
    4: ("You", "Left", "Partner", "Right"),
}
_SIDES_FROM_YOU = {2: ("You", "Them"), 3: _SEATS_FROM_YOU[3], 4: ("Us", "Them")}
_LONGEST_NAME = 24
_Cards = tuple[Card | None, ...]


@dataclass(frozen=True)
class Names:
    seats: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()
    """Each player's or team's name. The 80-column text board has room for six characters of it."""

    @classmethod
    def for_player(cls, view: View) -> "Names":
        seats, sides = (
            tuple(names[(at - view.seat) % len(names)] for at in range(len(names)))
            for names in (_SEATS_FROM_YOU[view.players], _SIDES_FROM_YOU[view.players])
        )
        return cls(seats, sides)

    @classmethod
    def of_players(cls, labels: Sequence[str]) -> "Names":
        """Name the seats after their players, with the seat's number if two have the same name."""
        names = [label if label.isprintable() else repr(label) for label in labels]
        # Shorten a long name from the front, since file paths differ at the end.
        names = [n if len(n) <= _LONGEST_NAME else f"...{n[3 - _LONGEST_NAME :]}" for n in names]
        seats = tuple(
            f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names)
        )
        partners = tuple(" & ".join(seats[side::2]) for side in (0, 1))
        return cls(seats, partners if len(seats) == 4 else seats)


@dataclass
class CardTable:
    """A player's view, and the details to draw with it. By default it shows no hidden card."""

    view: Any
    names: Names = field(default_factory=Names)
    """What to call the players. By default the viewer is "You"."""
    back_pegs: tuple[int, ...] = ()
    """Each side's previous score, which the rear peg marks on a cribbage board."""
    events: Sequence[Event] = ()
    """The events since the latest move. Any hands and crib scored in them are displayed."""
    gos: Collection[int] = ()
    """The seats that have said go since the pegging count last returned to 0."""
    cut: Sequence[Card] = ()
    """The rank that each seat cut, to decide who deals first."""
    hands: Mapping[int, Sequence[Card]] = field(default_factory=dict)
    """Other seats' hands to draw face up."""
    crib: Sequence[Card] = ()
    """The crib's cards, if they are to be drawn face up."""
    as_given: Mapping[Card, Card] = field(default_factory=dict)
    """For cards typed without a suit, maps the stand-in card to the bare rank to display."""
    best: Move = ()
    """A move to highlight as the best."""
    chosen: Move = ()
    """A move to highlight as the one that the player chose."""
    playable: bool = False
    """Whether the HTML draws the legal moves as buttons, for use inside a form."""

    def __post_init__(self) -> None:
        self.is_solitaire = not isinstance(self.view, View)
        if not (self.is_solitaire or self.names.seats):
            self.names = Names.for_player(self.view)

    def others(self) -> list[int]:
        """Return the other seats, starting at the viewer's left."""
        return [(self.view.seat + step) % self.view.players for step in range(1, self.view.players)]

    def laid_by(self, seat: int) -> _Cards:
        return self.drawn([card for by, card in self.view.plays if by == seat])

    def held_by(self, seat: int) -> _Cards:
        """Return a seat's hand, with None for each card that is face down."""
        if seat == self.view.seat:
            return self.drawn(self.view.hand)
        dealt = 6 if self.view.players == 2 else 5
        kept = 4 if self.view.phase == Phase.PEG else dealt - self._thrown_by(seat)
        return self.drawn(self.hands.get(seat, [None] * (kept - len(self.laid_by(seat)))))

    def in_crib(self) -> _Cards:
        """Return the crib so far. Until it is counted, a seat knows only its own cards in it."""
        thrown = sum(map(self._thrown_by, self.others()))
        from_deck = self.view.players == 3
        counted = next((event.cards for event in self.events if event.kind == "crib"), self.crib)
        return self.drawn(counted or [*[None] * (thrown + from_deck), *self.view.discarded])

    def drawn(self, cards: Sequence[Any]) -> _Cards:
        """Return cards as they are displayed: one that was typed without a suit is a bare rank."""
        return tuple(map(self.as_given.get, cards, cards) if self.as_given else cards)

    def winner(self) -> int | None:
        view = self.view
        if isinstance(view, PeggingView):
            decided = len(view.plays) == 4 * view.players and len(set(view.scores)) > 1
            return view.scores.index(max(view.scores)) if decided else None
        return view.scores.index(view.target) if view.target in view.scores else None

    def _thrown_by(self, seat: int) -> int:
        """Return how many cards another seat has put in the crib. The dealer throws last."""
        view = self.view
        if view.phase == Phase.PEG:
            return len(view.discarded)
        order = [(view.dealer + step) % view.players for step in range(1, view.players + 1)]
        has_thrown = view.to_move is not None and order.index(seat) < order.index(view.to_move)
        return has_thrown * (2 if view.players == 2 else 1)
