"""The expert's advice on a position that a person describes, in the cards as they gave them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from crib_agents import load
from crib_agents.analysis.advice.forum_notation import read_cards, read_plays, read_scores
from crib_agents.analysis.advice.positions import Position, read_position
from crib_agents.analysis.advice.suits import Hand, before_the_cut
from crib_env.cards import DECK, JACK, Card
from crib_env.checks import brief
from crib_env.games import rules_of
from crib_env.players import close_player
from crib_env.players.names import users_code
from crib_env.scoring import score_hand
from crib_env.views import Phase, View


@dataclass(frozen=True)
class Option:
    move: Hand
    kept: Hand
    advice: Any
    """The expert's `Advice` for this move, once its cards have been given suits."""
    least: int | None = None
    """For a discard, the lowest count of the hand kept, over every starter."""
    greatest: int | None = None


@dataclass(frozen=True)
class Study:
    position: Position
    options: list[Option]
    """Every move that the cards as given tell apart, the best first."""
    notes: list[str]
    """Notes on what was assumed about the suits that were not given."""
    probabilities: dict[Hand, float]
    """The agent's move probabilities, the highest first. It is empty if no agent was named."""


def study(
    hand: Sequence[str],
    *,
    dealer: bool | None = None,
    scores: str = "0-0",
    target: int = 121,
    starter: str = "",
    thrown: Sequence[str] = (),
    played: Sequence[str] = (),
    agent: str | None = None,
) -> Study:
    """Read a two-player position from the texts that a person typed, and value its moves."""
    standing, deals = read_scores(scores, dealer)
    position = read_position(
        read_cards(hand),
        dealer=deals,
        scores=standing,
        target=target,
        starter=starter,
        thrown=thrown,
        played=read_plays(played),
    )
    probabilities = {} if agent is None else _probabilities(position, agent)
    return Study(position, _options(position), _notes(position), probabilities)


def _options(position: Position) -> list[Option]:
    view, expert = position.view, load("expert", View.env, **position.view.env_args)
    if view.phase == Phase.DISCARD:
        found = _discards(position, expert)
        return sorted(found, key=lambda one: (-round(one.advice.win, 6), -one.advice.points))
    by_move = {position.as_given[advice.move[0]]: advice for advice in expert.advise(view)}
    return [Option((card,), (), advice) for card, advice in by_move.items()]


def _probabilities(position: Position, spec: str) -> dict[Hand, float]:
    from crib_agents.replays.choices import probabilities_of  # Only now, as it loads templates.

    view, chances = position.view, Counter[Hand]()
    agent = load(spec, View.env, **view.env_args)
    try:
        with users_code(f"{brief(spec)} failed to move"):
            for move, chance in probabilities_of(agent, rules_of(view), view).items():
                given = sorted((position.as_given[card] for card in move), key=_in_order)
                chances[tuple(given)] += chance  # type: ignore[assignment]
    finally:
        close_player(agent)
    return dict(chances.most_common())


def _notes(position: Position) -> list[str]:
    given, view = position.as_given.values(), position.view
    if all(card.suit for card in given):
        return []
    said = ["Without suits, no flush is assumed."]
    jacks = [
        card
        for suited, card in position.as_given.items()
        if suited != view.starter and card.rank == JACK
    ]
    if view.starter is None:
        if jacks:
            said.append("His nobs is worth about 1/4 to a jack's mean, and 1 in its best count.")
    elif any(not (jack.suit and position.as_given[view.starter].suit) for jack in jacks):
        said.append("A jack of the starter's suit would add 1 for his nobs, which is left out.")
    return said


def _discards(position: Position, expert: Any) -> Iterator[Option]:
    """Yield each discard with the expert's advice.

    No single choice of suits keeps a flush out of every discard, so each gets suits of its own.
    """
    given = [position.as_given[card] for card in position.view.hand]
    advice: dict[Hand, dict[Hand, Any]] = {}
    for thrown, kept in _splits(given).items():
        # In a random deal, about one of the other five cards has a jack's suit.
        suited_kept, suited_thrown = before_the_cut(kept, thrown, with_jack=1)
        hand = tuple(sorted(suited_kept + suited_thrown))
        if hand not in advice:
            view = replace(position.view, hand=hand, legal_moves=tuple(combinations(hand, 2)))
            advice[hand] = {one.move: one for one in expert.advise(view)}
        counts = _counts(*before_the_cut(kept, thrown, with_jack=0))
        yield Option(
            thrown, kept, advice[hand][tuple(sorted(suited_thrown))], min(counts), max(counts)
        )


def _splits(given: list[Card]) -> dict[Hand, Hand]:
    """Map each possible discard to the four cards kept. Equal ranks with no suit are one choice."""
    given = sorted(given, key=_in_order)
    return {
        (given[one], given[two]): tuple(c for at, c in enumerate(given) if at not in (one, two))
        for one, two in combinations(range(len(given)), 2)
    }


def _in_order(card: Card) -> tuple[int, str]:
    """A key that sorts cards and ranks together."""
    return card.rank, card.suit


def _counts(kept: Hand, thrown: Hand) -> list[int]:
    """Return the hand's score with each starter. Suits that cannot score are not told apart."""
    is_flush = len({card.suit for card in kept}) == 1
    suits = {card.suit for card in kept if is_flush or card.rank == JACK}
    unseen = (card for card in DECK if card not in kept + thrown)
    starters = {(card.rank, card.suit in suits and card.suit): card for card in unseen}
    return [score_hand(kept, starter).total for starter in starters.values()]
