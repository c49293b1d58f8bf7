"""Chooses suits for cards that a person gave by rank alone, so that the suits score nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product

from crib_env.cards import DECK, JACK, Card
from crib_env.scoring import Score, score_hand

Hand = tuple[Card, ...]


def suitings(cards: Sequence[Card], taken: Collection[Card] = ()) -> Iterator[Hand]:
    """Yield each way to assign the missing suits that repeats no card and uses none in `taken`."""
    free = [card for card in DECK if card not in taken]
    choices = [[card] if card.suit else [c for c in free if c.rank == card.rank] for card in cards]
    return (suited for suited in product(*choices) if len(set(suited)) == len(suited))


def with_suits(
    cards: Sequence[Card], cost: Callable[[Hand], int], taken: Collection[Card] = ()
) -> Hand:
    """Return the cards with their missing suits filled in so as to minimise `cost(cards)`."""
    costless = next((suited for suited in suitings(cards, taken) if not cost(suited)), None)
    return costless or min(suitings(cards, taken), key=cost)


def is_flush(cards: Sequence[Card]) -> bool:
    """Return whether the known cards of a hand all have one suit."""
    return len(cards) > 1 and len({card.suit for card in cards}) == 1


def has_nobs(cards: Sequence[Card], starter: Sequence[Card]) -> bool:
    return any(card.rank == JACK and card.suit == cut.suit for card in cards for cut in starter)


def scoring_least(
    hands: Sequence[Sequence[Card]], starter: Sequence[Card] = ()
) -> tuple[list[Hand], Hand]:
    """Give suits to the hands and starter, avoiding any flush or nobs that can be avoided."""

    def cost(hand: Hand, turned: Hand) -> int:
        flush = 4 * is_flush(hand) + is_flush(hand + turned) * (len(hand) == 4)
        return flush + has_nobs(hand, turned)

    first, *others = hands
    size, taken = len(first), [card for hand in others for card in hand if card.suit]
    both = with_suits([*first, *starter], lambda cards: cost(cards[:size], cards[size:]), taken)
    suited, turned = [both[:size]], both[size:]
    taken += both
    for hand in others:
        suited.append(with_suits(hand, lambda cards: cost(cards, turned), taken))
        taken += suited[-1]
    return suited, turned


def before_the_cut(kept: Hand, thrown: Hand, with_jack: int) -> tuple[Hand, Hand]:
    """Fill in missing suits of the cards kept and thrown, so that neither can make a flush.

    If possible, each jack shares its suit with exactly `with_jack` of the other cards. Those cards
    cannot be the starter, so their number sets the probability of scoring nobs.
    """

    def cost(cards: Hand) -> int:
        suits = [card.suit for card in cards]
        jacks = (suits.count(card.suit) - 1 for card in cards if card.rank == JACK)
        flushes = is_flush(cards[: len(kept)]) + is_flush(cards[len(kept) :])
        return 100 * flushes + sum(abs(sharing - with_jack) for sharing in jacks)

    cards = with_suits(kept + thrown, cost)
    return cards[: len(kept)], cards[len(kept) :]


def lowest_score(hand: Hand, starter: Hand, crib: bool) -> tuple[Score, list[str]]:
    """Return the cards' lowest possible score, and notes on what the missing suits could add."""
    (held,), turned = scoring_least([hand], starter)
    as_given = dict(zip(held + turned, hand + starter, strict=True))
    parts = score_hand(held, turned or None, crib).parts
    parts = tuple(replace(part, cards=tuple(as_given[c] for c in part.cards)) for part in parts)
    if held + turned == hand + starter:
        return Score(parts), []

    def flush_points(cards: Hand) -> int:
        found = score_hand(cards[:4], cards[4:] or None, crib).parts
        return sum(part.points for part in found if part.kind == "flush")

    ways, notes = list(suitings(hand + starter)), []
    flushes = sorted({flush_points(way) for way in ways if is_flush(way[:4])} - {0})
    if not is_flush(held):
        gain = f"; one would add {' or '.join(map(str, flushes))}" if flushes else ""
        notes.append(f"Without suits, no flush is assumed{gain}.")
    elif gained := max(flushes, default=0) - flush_points(held + turned):
        notes.append(f"A starter of the same suit would add {gained} for the flush.")
    if not has_nobs(held, turned) and any(has_nobs(way[:4], way[4:]) for way in ways):
        notes.append("A jack of the starter's suit would add 1 for his nobs.")
    return Score(parts), notes
