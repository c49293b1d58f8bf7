"""Code shared by the `Rules` classes of the solitaires."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from crib_env.arrays import Array
from crib_env.cards import DECK, Card, in_order, parse_cards, spell
from crib_env.checks import CribError, brief, check_flag, check_int, check_list
from crib_env.core.cards import NO_CARD
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import NOBODY
from crib_env.core.solitaire.common import SCORE_SCALE
from crib_env.core.state import START
from crib_env.games.base import Rules
from crib_env.games.rebuilder import Rebuilder
from crib_env.games.set_up import SetUp
from crib_env.games.solitaire.events import SolitaireLog
from crib_env.prebuilt import fast_constructor
from crib_env.views import Move, SolitaireView, impossible

CARDS = (*DECK, None)
"""Maps a card's index in a state to its `Card`, and NO_CARD to None."""
_HIGHEST = {"target": SCORE_SCALE, "rounds": 2}
"""The upper limits of a solitaire's integer arguments. All its other arguments are booleans."""


@kernel
def _blank_unseen(deck: Array, seen: int) -> None:
    for place in range(len(deck)):
        if deck[place] != NO_CARD and not seen >> deck[place] & 1:
            deck[place] = NO_CARD


def _fixed_deck(cards: Iterable[Card | None]) -> SetUp:
    return SetUp({"preset": 1, "deck": [NO_CARD if card is None else card.index for card in cards]})


class _SolitaireRebuilder(Rebuilder):
    _out_of_order: ClassVar = "one of its actions is not legal at its turn"

    def _history(self, view: SolitaireView) -> tuple[SetUp, tuple[int, ...]]:
        seen = {card.index for card in view.deck if card is not None}
        spare = [card for card in DECK if card.index not in seen]
        if len(view.deck) != len(DECK) or sum(card is None for card in view.deck) != len(spare):
            raise impossible(view, "its deck must have 52 places, and no card twice")
        return _fixed_deck(card or spare.pop() for card in view.deck), view.actions

    def _finish_replay(self, game: Struct, view: SolitaireView, log: object = None) -> None:
        if not view.legal_moves and not game["over"]:  # A forfeit, which `view.actions` omits.
            game["over"], game["forfeited"], game["to_move"] = 1, 1, NOBODY

    def _restore(self, games: Array, view: SolitaireView) -> None:
        # Unseen cards can stay unset in the deck, because replaying the actions never draws them.
        _fixed_deck(view.deck).apply(game := games[0])
        move = self.rules.mover
        for code in (START, *view.actions):
            move(games, code)
        self._finish_replay(game, view)


@dataclass(frozen=True)
class Solitaire(Rules):
    baselines: ClassVar = ("random", "greedy")
    phases: ClassVar = ("play",)
    set_up_options: ClassVar = ("deck",)
    rebuilder_class: ClassVar = _SolitaireRebuilder
    view_class: ClassVar[Any]

    target: int = 61

    def __post_init__(self) -> None:
        for name, value in self.arguments.items():
            high = _HIGHEST.get(name)
            checked = check_int(name, value, 1, high) if high else check_flag(name, value)
            object.__setattr__(self, name, checked)

    @abstractmethod
    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        """Break down the scores of the games in `rows` by source, such as hands and cribs."""

    @abstractmethod
    def _own_view(self, game: Struct, deck: tuple[Any, ...]) -> dict[str, Any]:
        """Return a view's legal moves, and the fields that only this solitaire has."""

    def configure(self, games: Array) -> None:
        for name, value in self.arguments.items():
            games[name] = value

    def read_set_up(self, options: Mapping[str, Any]) -> SetUp:
        if options.get("deck") is None:
            return SetUp({})
        cards = parse_cards(in_order("deck", options["deck"]))
        if len(cards) != len(DECK):
            missing = spell(card for card in DECK if card not in cards)
            raise CribError(f"a deck has 52 cards, not {len(cards)}; it lacks {missing}")
        return _fixed_deck(cards)

    @cached_property
    def _new_view(self) -> Callable[..., SolitaireView]:
        return partial(fast_constructor(self.view_class), **self.arguments)

    def view(self, game: Struct, seat: int = 0) -> SolitaireView:
        _blank_unseen(order := game["deck"].copy(), int(game["seen"]))
        deck = itemgetter(*order.tolist())(CARDS)
        score, actions = int(game["score"]), tuple(game["actions"][: game["turn"]].tolist())
        return self._new_view(score, deck=deck, actions=actions, **self._own_view(game, deck))

    def results(self, games: Array, rows: Array, seat: int = 0) -> dict[str, Array]:
        counts = games["forfeited"][rows] == 0
        score = games["score"][rows] * counts
        parts = {name: part * counts for name, part in self.score_parts(games, rows).items()}
        return {"is_success": score >= self.target, "score": score, **parts}

    def scores(self, game: Struct) -> tuple[int, ...]:
        return (0 if game["forfeited"] else int(game["score"]),)

    def new_log(self) -> SolitaireLog:
        return SolitaireLog(self.places)

    def reveal(self, game: Struct) -> tuple[Card, ...]:
        return tuple(DECK[card] for card in game["deck"])

    def hidden_states(self, games: Array) -> Array:
        """Return each card's position in the deck, divided by 51."""
        return (np.argsort(games["deck"]) / 51).astype(np.float32)


def read_place(move: Any, form: str) -> Move:
    """Validate a move that places a card, such as `(row, column)` or `("pile", 0)`."""
    items = check_list("a move", move, form)
    if len(items) != 2:
        raise CribError(f"a move must be {form}, not {brief(move)}")
    return tuple(item if isinstance(item, str) else check_int("a place", item, 0) for item in items)
