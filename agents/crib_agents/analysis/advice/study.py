"""Evaluates each move in a position that a user typed. Cards typed without suits stay suitless."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import combinations
from operator import attrgetter

from crib_agents import load
from crib_agents.analysis.advice.positions import Position
from crib_agents.analysis.advice.suits import Hand, before_the_cut
from crib_agents.expert.player import Advice, Expert
from crib_env.cards import DECK
from crib_env.checks import brief
from crib_env.games import rules_of
from crib_env.players import adapt
from crib_env.players.names import users_code
from crib_env.scoring import score_hand
from crib_env.views import Phase, View

_BY_RANK = attrgetter("rank", "suit")
"""A sort key for cards. It is needed because `<` cannot compare a suited card with a bare rank."""


@dataclass(frozen=True)
class Option(Advice):
    """The expert's advice on a move, plus a discard's kept hand and that hand's range of scores."""

    kept: Hand = ()
    least: int | None = None
    greatest: int | None = None


def options_at(position: Position) -> list[Option]:
    """Return advice on each move, best first. Suitless cards of equal rank are interchangeable."""
    view = position.view
    if view.phase == Phase.PEG:
        by_move = {position.given(advice.move): advice for advice in Expert().advise(view)}
        return [Option(**vars(replace(advice, move=move))) for move, advice in by_move.items()]
    cards = sorted(position.given(view.hand), key=_BY_RANK)
    # Map each discard to the cards kept. `combinations` lists complements in the reverse order.
    splits = dict(zip(combinations(cards, 2), [*combinations(cards, 4)][::-1], strict=True))
    options = [_discard(view, thrown, kept) for thrown, kept in splits.items()]
    return sorted(options, key=lambda option: (-round(option.win, 6), -option.points))


def probabilities_at(position: Position, spec: str) -> dict[Hand, float]:
    """Return the probability that an agent makes each move, the highest first."""
    from crib_agents.replays.choices import probabilities_of  # Slow: it loads Jinja.

    view, chances = position.view, Counter[Hand]()
    agent = load(spec, View.env, **view.env_args)
    with closing(adapt(agent)), users_code(f"{brief(spec)} failed to move"):
        for move, chance in probabilities_of(agent, rules_of(view), view).items():
            chances[tuple(sorted(position.given(move), key=_BY_RANK))] += chance  # type: ignore[assignment]
    return dict(chances.most_common())


def _discard(view: View, thrown: Hand, kept: Hand) -> Option:
    """Value one discard, after choosing any missing suits so that this discard makes no flush."""
    # Let one other card share each jack's suit, as is typical, so nobs has its average probability.
    suited_kept, suited_thrown = before_the_cut(kept, thrown, with_jack=1)
    hand, move = tuple(sorted(suited_kept + suited_thrown)), tuple(sorted(suited_thrown))
    view = replace(view, hand=hand, legal_moves=tuple(combinations(hand, 2)))
    advice = next(advice for advice in Expert().advise(view) if advice.move == move)
    # Avoid giving other cards a jack's suit, so that the hand's highest score can include nobs.
    held, crib = before_the_cut(kept, thrown, with_jack=0)
    counts = [score_hand(held, starter).total for starter in DECK if starter not in held + crib]
    named = replace(advice, move=thrown)
    return Option(**vars(named), kept=kept, least=min(counts), greatest=max(counts))
