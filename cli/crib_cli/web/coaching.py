"""What the page says to a person: what has just scored, which move is best, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from crib_agents.analysis.decisions import Decision, Judge, has_choice
from crib_agents.replays.choices import choices_html
from crib_agents.replays.scenes import Scene
from crib_cli.interactive.prompts import is_pegging
from crib_env import Rank, score_hand, score_play
from crib_env.cards import RANKS, Card
from crib_env.rendering.html.words import list_ranks, marked_html, place_name, reason
from crib_env.rendering.marks import phrase
from crib_env.rendering.table import CardTable
from crib_env.views import Move, PatienceView, Phase, View

_COSTLY_POINTS, _COSTLY_WIN = 0.75, 0.015
"""The browser's tutor warns of a move that loses this many points, or this win probability."""
_SLIGHT_WIN = 0.003
"""The tutor does not warn of lost points if the chance of winning falls by less than this."""
_PART_NAMES = {"hand": "the hand that you keep", "crib": "the crib", "pegging": "the pegging"}


@dataclass(frozen=True)
class Tip:
    """A hint, or the tutor's warning about the move `chosen`."""

    words: Markup
    choices: Markup
    best: Move
    chosen: Move = ()


def caption(scenes: Sequence[Scene], seat: int) -> Markup:
    """Return the card table's caption: all scoring since `seat` last moved, and the last event."""
    since: list[Scene] = []
    for scene in reversed(scenes):
        if since and scene.closing:
            break
        since.insert(0, scene)
        if scene.kind in ("discard", "lay", "place") and scene.events[-1].seat == seat:
            break
    last, rows = since[-1], [scene for scene in since if scene.kind in ("row", "column")]
    told = [scene for scene in since[:-1] if scene.gained and scene.kind not in ("row", "column")]
    # A solitaire's grid displays each row's and column's points, so give only their total here.
    if rows and (last.closing or last.is_result):
        words, points = (phrase("The rows and columns."),), sum(row.gained for row in rows)
        told.append(replace(rows[-1], lines=words, gained=points))
    shown = told if last.closing and rows else [*told, last]
    return Markup().join(scene.words_html for scene in shown)


def say_move(view: Any, move: Move) -> Markup:
    """Put a move in words, as in "throw J♣ K♦" or "place it at row 3, column 4"."""
    if not isinstance(move[0], Card):
        verb = "lay {} on {}" if move[0] == "pile" else "place {} at {}"
        return Markup(verb).format(marked_html(phrase(view.card)), place_name(move))
    return marked_html(phrase("lay " if is_pegging(view) else "throw ", move))


def hint(judge: Judge, view: Any) -> Tip:
    values = judge.values(view)
    choices = choices_html(view, values, parts=_parts(judge, view), every=True)
    best = next(iter(values))
    return Tip(Markup("It is best to {}.").format(say_move(view, best)), choices, best)


def objection(judge: Judge, view: Any, move: Move) -> Tip | None:
    """Return the tutor's warning about a costly move, or None if the move is good enough."""
    if not has_choice(judge.rules, view):
        return None
    decision = Decision(view, move, judge.values(view))
    best, own, win_loss = decision.values[decision.best], decision.values[move], decision.win_loss
    lost = best.points - own.points
    loses_points = lost >= _COSTLY_POINTS and (win_loss is None or win_loss >= _SLIGHT_WIN)
    if not (loses_points or (win_loss or 0) >= _COSTLY_WIN):
        return None
    parts = _parts(judge, view)
    why = f"That is worth {lost:.1f} points more on average{_cause(decision, parts)}."
    why = why if lost >= 0.1 else "That scores no more, but it suits the state of the game."
    if (win_loss or 0) >= _COSTLY_WIN:
        why += f" It wins {best.win:.0%} of games, not {own.win:.0%}."
    words = Markup("It is better to {} than to {}. {}")
    words = words.format(say_move(view, decision.best), say_move(view, move), why)
    return Tip(words, choices_html(view, decision.values, move, None, parts), decision.best, move)


def _cause(decision: Decision, parts: dict[Move, Any] | None) -> str:
    """Return a clause, such as ", mostly from the crib", that says why the best move is better."""
    view, best, own = decision.view, decision.best, decision.played
    if parts:
        better, worse = vars(parts[best]), vars(parts[own])
        largest_gain = max(_PART_NAMES, key=lambda name: better[name] - worse[name])
        return f", mostly from {_PART_NAMES[largest_gain]}"
    if is_pegging(view):
        return _cause_in_pegging(view, best[0], own[0])
    if isinstance(view, View | PatienceView):
        more, less = (score_hand(set(view.hand) - set(move)).total for move in (best, own))
        if more > less:
            return f": it keeps {more} sure points in your hand, not {less}"
        return ", counting the crib and every starter that can come"
    return ", counting the cards still to come"


def _cause_in_pegging(view: View, best: Card, own: Card) -> str:
    now = score_play([*view.pile, best])
    if now.total > score_play([*view.pile, own]).total:
        return f": it scores {now.total} at once, as {' and '.join(map(reason, now.parts))}"
    replies = _scoring_replies(view, own)
    if sum(replies.values()) > sum(_scoring_replies(view, best).values()):
        ranks = list_ranks(sorted(set(map(Rank, replies))), "or")
        return f": yours makes the count {view.count + own.value}, and any {ranks} then scores"
    return ", counting the replies that it allows and the cards that it leaves you"


def _scoring_replies(view: View, card: Card) -> dict[Rank, int]:
    """For each rank that could score after `card`, return points * unseen cards of that rank."""
    after = (view.seat + 1) % view.players
    seen = [*view.hand, *view.discarded, view.starter, *(laid for _, laid in view.plays)]
    # A player who said go at a count of n holds no card worth 31 - n or less.
    least = 32 - view.gos[after] if view.gos[after] else 1
    replies = {}
    for rank in map(Rank, getattr(view, "ranks", RANKS) if CardTable(view).held_by(after) else ""):
        unseen = 4 - sum(each is not None and each.rank == rank.rank for each in seen)
        if unseen and least <= rank.value <= 31 - view.count - card.value:
            replies[rank] = unseen * score_play([*view.pile, card, rank]).total
    return {rank: points for rank, points in replies.items() if points}


def _parts(judge: Judge, view: Any) -> dict[Move, Any] | None:
    """Return each discard's value split into hand, crib and pegging, or None if not available."""
    if not hasattr(judge.agent, "advise") or view.phase != Phase.DISCARD:
        return None
    return {advice.move: advice for advice in judge.agent.advise(view)}
