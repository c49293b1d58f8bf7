"""A decision's moves as a table: what each is worth, and how likely an agent is to make it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from crib_env.cards import Card
from crib_env.games import Rules
from crib_env.players import Seat, adapt
from crib_env.rendering.html.table import environment
from crib_env.views import Move

_ROWS = 6


def probabilities_of(agent: Any, rules: Rules, view: Any) -> dict[Move, float]:
    """Ask an agent how likely it is to make each move. One that cannot say is asked for a move."""
    if hasattr(agent, "probabilities"):
        told = agent.probabilities(view)
        return {rules.moves.legal(view, move): float(p) for move, p in told.items() if p}
    return {Seat(adapt(agent), rules, np.random.default_rng(0)).ask(view): 1.0}


def choices_html(
    values: Mapping[Move, Any],
    played: Move | None = None,
    probabilities: Mapping[Move, float] | None = None,
    parts: Mapping[Move, Any] | None = None,
    every: bool = False,
) -> Markup:
    """Draw the best of a judge's `values`, the move `played`, and the moves an agent favours.

    `parts` holds the cribbage expert's `Advice` for each move.
    """
    likely = {move for move, chance in (probabilities or {}).items() if chance >= 0.05}
    rows = [
        (move, isinstance(move[0], Card), value)
        for place, (move, value) in enumerate(values.items())
        if every or place < _ROWS or move == played or move in likely
    ]
    template = environment(__package__).get_template("choices.html.jinja")
    return Markup(
        template.render(rows=rows, played=played, probabilities=probabilities, parts=parts)
    )
