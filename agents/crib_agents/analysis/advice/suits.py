"""Suits for the cards that a person gave by rank alone, chosen so that they score nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product

from crib_env.cards import DECK, JACK, SUITS, Card

Hand = tuple[Card, ...]


def suitings(cards: Sequence[Card], taken: Collection[Card] = ()) -> Iterator[Hand]:
    """Yield each way to assign the missing suits that repeats no card and uses none in `taken`."""
    choices = [
        [card]
        if card.suit
        else [own for own in DECK[card.index : card.index + len(SUITS)] if own not in taken]
        for card in cards
    ]
    return (suited for suited in product(*choices) if len(set(suited)) == len(suited))


def with_suits(
    cards: Sequence[Card], cost: Callable[[Hand], int], taken: Collection[Card] = ()
) -> Hand:
    """Return the choice of suits with the least `cost`, which counts unwanted flushes or nobs."""
    return next((suited for suited in suitings(cards, taken) if not cost(suited)), None) or min(
        suitings(cards, taken), key=cost
    )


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
        return (
            4 * is_flush(hand) + is_flush(hand + turned) * (len(hand) == 4) + has_nobs(hand, turned)
        )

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
    """Give suits to a discard, so that neither the hand nor the crib can make a flush.

    If possible, exactly `with_jack` of the other five cards share each jack's suit.
    """

    def cost(cards: Hand) -> int:
        suits = [card.suit for card in cards]
        jacks = (suits.count(card.suit) - 1 for card in cards if card.rank == JACK)
        flushes = is_flush(cards[: len(kept)]) + is_flush(cards[len(kept) :])
        return 100 * flushes + sum(abs(sharing - with_jack) for sharing in jacks)

    cards = with_suits(kept + thrown, cost)
    return cards[: len(kept)], cards[len(kept) :]
