"""Builds the view of a two-player position from the text that a person types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product

from crib_agents.analysis.advice.forum_notation import read_plays, read_scores, tidy
from crib_agents.analysis.advice.suits import Hand, scoring_least
from crib_env.cards import DECK, JACK, Card, parse_cards, spell
from crib_env.checks import Argument, CribError
from crib_env.game import Game
from crib_env.games import MAX_TARGET
from crib_env.views import Phase, View


@dataclass(frozen=True)
class Position:
    view: View
    as_given: dict[Card, Card]
    """Maps each card of the view to what the person typed: a card, or a rank with no suit."""

    def given(self, cards: Hand) -> Hand:
        """Return `cards` as the person typed them, without the suits that were filled in."""
        return tuple(self.as_given[card] for card in cards)

    @property
    def notes(self) -> list[str]:
        """Sentences that say what was assumed about the suits that were not given."""
        if all(card.suit for card in self.as_given.values()):
            return []
        said, starter = ["Without suits, no flush is assumed."], self.view.starter
        jacks = [own for card, own in self.as_given.items() if card != starter and own.rank == JACK]
        if jacks and starter is None:
            said.append("His nobs is worth about 1/4 to a jack's mean, and 1 in its best count.")
        elif jacks and starter and not all(card.suit for card in (*jacks, self.as_given[starter])):
            said.append("A jack of the starter's suit would add 1 for his nobs, which is left out.")
        return said


def read_position(
    hand: str,
    *,
    dealer: bool | None = None,
    scores: str = "0-0",
    target: int = 121,
    starter: str = "",
    thrown: str = "",
    played: str = "",
) -> Position:
    """Build the position that a person describes. They are seat 0, and their score comes first.

    For a discard, `hand` is the six cards dealt. For pegging it is those still held, or all four
    kept, and `played` is every card laid in this deal, in order, by either player. A card given by
    its rank alone gets a suit that makes no flush and no nobs.
    """
    standing, dealer = read_scores(scores, dealer)
    cards, laid = (parse_cards(each, suitless=True) for each in (tidy(hand), read_plays(played)))
    start = Game(target=target, seed=0, scores=standing)
    turned, crib = parse_cards(starter, suitless=True), parse_cards(thrown, suitless=True)
    if len(cards) == 6 and not (turned or crib or laid):
        (kept, crib), _ = scoring_least([cards[:4], cards[4:]])
        view = _deal(kept, crib, (), (), dealer).view(0)
        found = Position(view, dict(zip(kept + crib, cards, strict=True)))
    else:
        found = _pegging(cards, turned, crib, laid, dealer)
    return replace(found, view=replace(found.view, scores=start.scores, target=start.target))


def _pegging(hand: Hand, starter: Hand, thrown: Hand, played: Hand, dealer: bool) -> Position:
    if not 1 <= len(hand) <= 4:
        given = f"{len(hand)}{' with other cards' * (len(hand) == 6)}"
        raise CribError(f"give six cards alone for a discard, or 1 to 4 for pegging, not {given}")
    if len(starter) != 1 or len(thrown) != 2:
        raise CribError(
            *("advice on pegging needs the card turned up, in ", Argument("starter")),
            *(", and your two cards in the crib, in ", Argument("thrown")),
        )
    # `hand` may include played cards, but a match is certain only if both were typed with a suit.
    rest = [card for card in played if not (card.suit and card in hand)]
    distinct = [card for card in rest if len(hand) < 4 or not any(_may_be(card, c) for c in hand)]
    parse_cards((*hand, *starter, *thrown, *distinct), suitless=True)  # Refuses a repeated card.
    if len(hand) + len(rest) < 4:
        raise CribError(f"you kept four cards, but {spell(hand)} and those played are fewer")
    if len(hand) + len(distinct) > 8 or len(played) > 8:
        raise CribError(f"{spell(hand)} and those played are more than the eight cards kept")

    # The person does not say who laid each card, so try each possibility against the rules.
    found, faults = {}, {}
    for held, laid, own in _ownerships(hand, played):
        try:
            found[own] = _play_out(held, starter, thrown, laid, own, dealer)
        except CribError as fault:
            faults[own] = fault
    if len(found) == 1:
        return found.popitem()[1]
    if not found and (len(faults) == 1 or len(hand) == 4):
        raise faults[max(faults, key=len)]
    cause = "do not show who laid which" if found else "fit no deal in which it is your turn"
    suits = "" if all(card.suit for card in hand + played) else ", and the suits of equal ranks"
    raise CribError(f"the cards played {cause}; give all four cards that you kept{suits}")


def _may_be(card: Card, other: Card) -> bool:
    return card.rank == other.rank and (card.suit == other.suit or not (card.suit and other.suit))


def _ownerships(hand: Hand, played: Hand) -> Iterator[tuple[Hand, Hand, tuple[int, ...]]]:
    """Yield each way to decide which of the played cards were the person's own.

    Each is a tuple: (the cards still held, all cards played, the indices of the person's plays).
    """
    surely = tuple(at for at, card in enumerate(played) if card.suit and card in hand)
    unlaid = tuple(card for card in hand if not (card.suit and card in played))
    others = [at for at in range(len(played)) if at not in surely]
    if len(hand) < 4:
        yield from ((unlaid, played, surely + own) for own in combinations(others, 4 - len(hand)))
        return
    # For each card of the hand, list its possible indices in `played`. None means still held.
    places = [[None, *(at for at in others if _may_be(card, played[at]))] for card in unlaid]
    for guess in product(*places):
        own = [at for at in guess if at is not None]
        if len(set(own)) == len(own):
            held = tuple(card for card, at in zip(unlaid, guess, strict=True) if at is None)
            suited = {at: card for card, at in zip(unlaid, guess, strict=True) if card.suit}
            laid = tuple(suited.get(at, card) for at, card in enumerate(played))
            yield held, laid, tuple(sorted((*surely, *own)))


def _play_out(
    held: Hand, starter: Hand, thrown: Hand, played: Hand, own: tuple[int, ...], dealer: bool
) -> Position:
    """Replay the pegging, supposing that the person laid the cards at the indices `own`."""
    theirs = [at for at in range(len(played)) if at not in own]
    if len(theirs) > 4:
        raise CribError("the opponent cannot have laid more than four of the cards played")
    hands = [tuple(played[at] for at in own) + held, thrown, tuple(played[at] for at in theirs)]
    given = parse_cards([*chain(*hands), *starter], suitless=True)
    (kept, crib, other), turned = scoring_least(hands, starter)
    as_given = dict(zip(kept + crib + other + turned, given, strict=True))
    by_place = dict(zip(own, kept, strict=False)) | dict(zip(theirs, other, strict=True))
    laid = [by_place[at] for at in range(len(played))]
    return Position(_lay(_deal(kept, crib, other, turned, dealer), laid, played), as_given)


def _deal(kept: Hand, thrown: Hand, theirs: Hand, starter: Hand, dealer: bool) -> Game:
    """Set up a game at seat 0's discard or, if there is a starter, at the first card of pegging.

    The opponent's unknown cards are made as high as possible, so that they can legally say go.
    """
    spare = [card for card in reversed(DECK) if card not in kept + thrown + theirs + starter]
    other = [*theirs, *spare[: 6 - len(theirs)]]
    deal = ([kept + thrown, other], starter or spare[-1])
    game = Game(target=MAX_TARGET, seed=0, dealer=0 if dealer else 1, deals=[deal])
    while game.view().phase == Phase.DISCARD and (starter or game.to_move == 1):
        game.play(other[4:] if game.to_move == 1 else thrown)
    return game


def _lay(game: Game, laid: Sequence[Card], played: Hand) -> View:
    """Play the cards `laid`. `played` is those cards as they were typed, for error messages."""
    if len(played) == 8:
        raise CribError("all eight cards are played, so there is nothing left to choose")
    for number, (card, given) in enumerate(zip(laid, played, strict=True), 1):
        view = game.view()
        if (card,) not in view.legal_moves:
            whose = "the opponent's" if view.seat else "your"
            raise CribError(
                f"{given} cannot be card {number}: it was {whose} turn at a count of {view.count}; "
                "check the order, and who deals"
            )
        game.play(card)
    if game.to_move != 0:
        raise CribError(
            "it is the opponent's turn; add their card to ",
            Argument("played"),
            ", or check who deals",
        )
    return game.view()
