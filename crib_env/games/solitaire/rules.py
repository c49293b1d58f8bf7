"""Code shared by the `Rules` classes of the solitaires."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, Card, parse_cards
from crib_env.checks import CribError, brief, check_int, check_list, in_order
from crib_env.core.cards import NO_CARD
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.solitaire.common import SCORE_SCALE, shuffle_unseen
from crib_env.events import Event, EventLog
from crib_env.games.base import Rules
from crib_env.games.rebuilder import Rebuilder
from crib_env.games.set_up import SetUp
from crib_env.games.solitaire.events import read_event
from crib_env.views import Move, SolitaireView, impossible


@kernel
def _resample(game: Struct, seat: int, key: int) -> None:
    shuffle_unseen(game, key)


@dataclass(frozen=True)
class FixedDeck(SetUp):
    cards: tuple[Card, ...] | None

    def apply(self, game: Struct) -> None:
        if self.cards is not None:
            game["preset"], game["deck"] = 1, [card.index for card in self.cards]


class _SolitaireRebuilder(Rebuilder):
    resample = staticmethod(_resample)
    _out_of_order: ClassVar = "one of its actions is not legal at its turn"

    def _history(self, view: SolitaireView) -> tuple[FixedDeck, tuple[int, ...]]:
        seen = {card.index for card in view.deck if card is not None}
        spare = [card for card in DECK if card.index not in seen]
        if len(view.deck) != len(DECK) or sum(card is None for card in view.deck) != len(spare):
            raise impossible(view, "its deck must have 52 places, and no card twice")
        return FixedDeck(tuple(card or spare.pop() for card in view.deck)), view.actions

    def _settle(self, game: Struct, view: SolitaireView, log: EventLog) -> None:
        if not view.legal_moves and not game["over"]:  # A forfeit is not among the actions.
            game["over"], game["forfeited"], game["to_move"] = 1, 1, NOBODY

    def _blank(self, game: Struct, view: SolitaireView) -> None:
        game["deck"] = [NO_CARD if card is None else card.index for card in view.deck]


@dataclass(frozen=True)
class Solitaire(Rules):
    baselines: ClassVar = ("random", "greedy")
    phases: ClassVar = ("play",)
    set_up_options: ClassVar = ("deck",)
    rebuilder_class: ClassVar = _SolitaireRebuilder

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", check_int("target", self.target, 1, SCORE_SCALE))

    @property
    def seats(self) -> int:
        return 1

    @abstractmethod
    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        """The score by source; the parts add up to it."""

    def configure(self, games: Array) -> None:
        for name, value in self.arguments.items():
            games[name] = value

    def read_set_up(self, options: Mapping[str, Any]) -> FixedDeck:
        if options.get("deck") is None:
            return FixedDeck(None)
        cards = parse_cards(in_order("deck", options["deck"]))
        if len(cards) != len(DECK):
            missing = " ".join(str(card) for card in DECK if card not in cards)
            raise CribError(f"a deck has 52 cards, not {len(cards)}; it lacks {missing}")
        return FixedDeck(cards)

    def _shared_view(self, game: Struct) -> dict[str, Any]:
        seen, deck = int(game["seen"]), game["deck"].tolist()
        shown = [DECK[card] if card != NO_CARD and seen >> card & 1 else None for card in deck]
        return {
            "score": int(game["score"]),
            "target": self.target,
            "deck": tuple(shown),
            "actions": tuple(game["actions"][: game["turn"]].tolist()),
        }

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        counts = games["forfeited"][rows] == 0
        score = games["score"][rows] * counts
        parts = {name: part * counts for name, part in self.score_parts(games, rows).items()}
        return {"is_success": score >= self.target, "score": score, **parts}

    def scores(self, game: Struct) -> tuple[int, ...]:
        return (0 if game["forfeited"] else int(game["score"]),)

    def read_event(self, entry: list[int], earlier: list[Event]) -> Event:
        return read_event(entry, earlier, self.places)

    def reveal(self, game: Struct) -> tuple[Card, ...]:
        return tuple(DECK[card] for card in game["deck"])

    def hidden_states(self, games: Array) -> Array:
        """For each card, its place in the deck over 51."""
        return (np.argsort(games["deck"]) / 51).astype(np.float32)


def card_or_none(index: int) -> Card | None:
    return None if index == NO_CARD else DECK[index]


def read_place(move: Any, form: str) -> Move:
    """A move of two items, each an integer or the word "pile"."""
    items = check_list("a move", move, form)
    if len(items) != 2:
        raise CribError(f"a move must be {form}, not {brief(move)}")
    return tuple(item if isinstance(item, str) else check_int("a place", item, 0) for item in items)
