"""The view of a two-player position that a person describes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from crib_env.cards import DECK, Card, Cards, parse_cards, spell
from crib_env.checks import CribError
from crib_env.engine import MAX_TARGET
from crib_env.game import Game
from crib_env.views import Phase, View

_Hand = tuple[Card, ...]


def position(
    hand: Cards,
    *,
    dealer: bool = False,
    scores: Sequence[int] = (0, 0),
    target: int = 121,
    starter: Cards = (),
    thrown: Cards = (),
    played: Cards = (),
) -> View:
    """A position in which seat 0 is to move. `scores` are as they stand, seat 0's first.

    For a discard, `hand` is the six cards dealt. For pegging it is those still held, or all four
    kept, and `played` is every card laid in this deal, in order, by either player.
    """
    start = Game(target=target, seed=0, scores=scores)
    cards, turned, crib, laid = map(parse_cards, (hand, starter, thrown, played))
    if len(cards) == 6 and not (turned or crib or laid):
        view = _deal(cards[:4], cards[4:], (), (), dealer).view(0)
    else:
        view = _pegging(cards, turned, crib, laid, dealer)
    return replace(view, scores=start.scores, target=start.target)


def _pegging(hand: _Hand, starter: _Hand, thrown: _Hand, played: _Hand, dealer: bool) -> View:
    if not 1 <= len(hand) <= 4:
        raise CribError(
            f"give six cards alone for a discard, or one to four for pegging, not {len(hand)}"
            + (" with --starter, --thrown or --played" if starter or thrown or played else "")
        )
    if len(starter) != 1 or len(thrown) != 2:
        raise CribError("advice on pegging needs --starter CARD and the two cards --thrown")
    rest = [card for card in played if card not in hand]
    parse_cards((*hand, *starter, *thrown, *rest))  # Refuses a repeated card.
    if len(hand) + len(rest) < 4:
        raise CribError(f"you kept four cards, but {spell(hand)} and those --played are fewer")
    if len(hand) + len(rest) > 8:
        raise CribError(f"{spell(hand)} and those --played are more than the eight cards kept")

    # Those who give only the cards still held leave it to the rules to say who laid what.
    views, faults = [], []
    for own in combinations(rest, 4 - len(hand)):
        theirs = tuple(card for card in rest if card not in own)
        try:
            views.append(_lay(_deal(hand + own, thrown, theirs, starter, dealer), played))
        except CribError as fault:
            faults.append(fault)
    if len(views) == 1:
        return views[0]
    if len(faults) == 1 and not views:
        raise faults[0]
    cause = "do not show who laid which" if views else "fit no deal in which it is your turn"
    raise CribError(f"the cards played {cause}; give all four cards that you kept")


def _deal(kept: _Hand, thrown: _Hand, theirs: _Hand, starter: _Hand, dealer: bool) -> Game:
    """A game at seat 0's discard, or with a starter at the first lead.

    The opponent's unknown cards are the highest left, so that it says go wherever it can have.
    """
    spare = [card for card in reversed(DECK) if card not in kept + thrown + theirs + starter]
    other = [*theirs, *spare[: 6 - len(theirs)]]
    deal = ([kept + thrown, other], starter or spare[-1])
    game = Game(target=MAX_TARGET, seed=0, dealer=0 if dealer else 1, deals=[deal])
    while game.view().phase == Phase.DISCARD and (starter or game.to_move == 1):
        game.play(other[4:] if game.to_move == 1 else thrown)
    return game


def _lay(game: Game, played: _Hand) -> View:
    if len(played) == 8:
        raise CribError("all eight cards are played, so there is nothing left to choose")
    for number, card in enumerate(played, 1):
        view = game.view()
        if (card,) not in view.legal_moves:
            whose = "the opponent's" if view.seat else "your"
            raise CribError(
                f"{card} cannot be card {number}: it was {whose} turn at a count of {view.count}; "
                "check the order, and --dealer or --pone"
            )
        game.play(card)
    if game.to_move != 0:
        raise CribError("it is the opponent's turn; add their card to --played, or check --dealer")
    return game.view()
