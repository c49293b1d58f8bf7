"""The people round a cribbage table: what to call them, and what can be seen of their hands."""

from collections.abc import Sequence
from dataclasses import dataclass

from crib_env.cards import Card
from crib_env.views import PeggingView, Phase, View

_SEATS_FROM_YOU = {
    2: ("You", "Opponent"),
    3: ("You", "Left", "Right"),
    4: ("You", "Left", "Partner", "Right"),
}
_LONGEST_NAME = 24
_SIDES_FROM_YOU = {2: ("You", "Them"), 3: _SEATS_FROM_YOU[3], 4: ("Us", "Them")}


@dataclass(frozen=True)
class Names:
    seats: tuple[str, ...]
    sides: tuple[str, ...]
    """The sides' names. Six characters fit beside a board in a terminal of 80 columns."""

    @classmethod
    def for_player(cls, view: View) -> "Names":
        seats, sides = (
            tuple(names[(at - view.seat) % len(names)] for at in range(len(names)))
            for names in (_SEATS_FROM_YOU[view.players], _SIDES_FROM_YOU[view.players])
        )
        return cls(seats, sides)

    @classmethod
    def for_onlooker(cls, view: View) -> "Names":
        seats = tuple(f"Seat {seat}" for seat in range(view.players))
        return cls(seats, ("Side 0", "Side 1") if view.players == 4 else seats)

    @classmethod
    def of_players(cls, labels: Sequence[str]) -> "Names":
        """Name the seats after their players, with the seat's number if two have one name."""
        short = [_shortened(label if label.isprintable() else repr(label)) for label in labels]
        seats = tuple(
            f"{name} ({at})" if short.count(name) > 1 else name for at, name in enumerate(short)
        )
        partners = tuple(" & ".join(seats[side::2]) for side in (0, 1))
        return cls(seats, partners if len(seats) == 4 else seats)


def _shortened(label: str) -> str:
    """Shorten a long label by keeping its end, since that is where file paths differ."""
    return label if len(label) <= _LONGEST_NAME else f"...{label[3 - _LONGEST_NAME :]}"


def others(view: View) -> list[int]:
    """The other seats, from the left."""
    return [(view.seat + step) % view.players for step in range(1, view.players)]


def laid_by(view: View, seat: int) -> list[Card]:
    return [card for by, card in view.plays if by == seat]


def held_by(view: View, seat: int) -> list[Card | None]:
    """A seat's hand, with None for each card that is face down."""
    if seat == view.seat:
        return list(view.hand)
    size = 4 if view.phase == Phase.PEG or _has_thrown(view, seat) else 4 + _throw_size(view)
    return [None] * (size - len(laid_by(view, seat)))


def in_crib(view: View) -> list[Card | None]:
    """The crib so far, of which a seat knows only its own cards."""
    thrown = _throw_size(view) * sum(_has_thrown(view, seat) for seat in range(view.players))
    from_deck = view.players == 3
    return [*[None] * (thrown + from_deck - len(view.discarded)), *view.discarded]


def winner(view: View) -> int | None:
    if isinstance(view, PeggingView):
        decided = len(view.plays) == 4 * view.players and len(set(view.scores)) > 1
        return view.scores.index(max(view.scores)) if decided else None
    return view.scores.index(view.target) if view.target in view.scores else None


def _throw_size(view: View) -> int:
    return 2 if view.players == 2 else 1


def _has_thrown(view: View, seat: int) -> bool:
    if view.phase == Phase.PEG or seat == view.seat:
        return bool(view.discarded)
    order = [(view.dealer + step) % view.players for step in range(1, view.players + 1)]
    return view.to_move is not None and order.index(seat) < order.index(view.to_move)
