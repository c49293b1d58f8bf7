"""What the page says to a person: what to do now, what a move would cost, and how it went."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from crib_agents.analysis.decisions import Decision, Judge, has_choice
from crib_agents.replays.choices import choices_html
from crib_env.notation import spell_move
from crib_env.views import GridView, Move, PatienceView, PeggingView, Phase, SquaresView, View

_COSTLY_POINTS, _COSTLY_WIN = 0.75, 0.015
"""The tutor speaks up about a move that gives up more than either."""
_PART_NAMES = {"hand": "the hand that you keep", "crib": "the crib", "pegging": "the pegging"}
_SHOW = "Fifteens and pairs score 2, and runs and flushes 1 a card."
_PEGGING = (
    "Lay a card. Making the count 15 or 31 scores 2, a pair 2, and a run 1 a card. The count may "
    "not pass 31: a player who cannot lay says go, and the last to lay scores 1."
)
_TASKS = {
    PatienceView.env: f"Throw two cards to the crib. Both hands count, with a starter. {_SHOW}",
    SquaresView.env: f"Place the card. Each row and column will be counted as a hand. {_SHOW}",
    GridView.env: "Of every five cards, three go to the grid and one to each pile. Rows and "
    f"columns are counted as hands, and piles as pegging. {_SHOW}",
    PeggingView.env: _PEGGING,
}


def instruction(view: Any) -> str:
    """Tell a person who has never played what this turn asks of them."""
    if view.env != View.env:
        return _TASKS[view.env]
    if view.phase == Phase.PEG:
        return _PEGGING
    is_theirs = (view.dealer - view.seat) % len(view.scores)
    crib = "the other side scores, so give it little" if is_theirs else "your side scores"
    return f"Keep the four cards that score best. The rest go to the crib, which {crib}. {_SHOW}"


def hint(judge: Judge, view: Any, probabilities: Any = None) -> Markup:
    """Draw every move's worth, with its parts where the judge knows them."""
    return choices_html(judge.values(view), None, probabilities, _parts(judge, view), every=True)


def objection(judge: Judge, view: Any, move: Move) -> Markup | None:
    """Say what is better than a costly move, and why. A good enough move gets None."""
    if not has_choice(judge.rules, view):
        return None
    decision = Decision(view, move, judge.values(view))
    lost = decision.values[decision.best].points - decision.values[move].points
    if lost < _COSTLY_POINTS and (decision.win_loss or 0) < _COSTLY_WIN:
        return None
    parts, why = _parts(judge, view), f"it is worth {lost:.1f} points more on average"
    if lost < 0.1:
        why = "at this score it wins more often, though it scores no more"
    elif parts and view.phase == Phase.DISCARD:
        best, own = parts[decision.best], parts[move]
        gaps = {part: getattr(best, part) - getattr(own, part) for part in _PART_NAMES}
        why += f", mostly from {_PART_NAMES[max(gaps, key=gaps.__getitem__)]}"
    elif isinstance(view, View):
        why += ", counting what it scores and what it lets the others score"
    words = Markup("<p>{} is better than {}: {}.</p>")
    table = choices_html(decision.values, move, None, parts)
    return words.format(spell_move(decision.best), spell_move(move), why) + table


def graph_points(decisions: Sequence[Decision], won: bool) -> str:
    """Return the chance of winning at each choice, as SVG points in a box of 100 by 100."""
    wins = [win for one in decisions if (win := one.values[one.played].win) is not None]
    chances = [*wins, float(won)] if wins else []
    return " ".join(
        f"{100 * at / len(wins):.1f},{100 - 100 * p:.1f}" for at, p in enumerate(chances)
    )


def _parts(judge: Judge, view: Any) -> dict[Move, Any] | None:
    if not hasattr(judge.agent, "advise") or view.phase != Phase.DISCARD:
        return None
    return {advice.move: advice for advice in judge.agent.advise(view)}
