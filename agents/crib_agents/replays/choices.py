"""An HTML table of the legal moves: what each is worth, and how likely an agent is to make it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from crib_env.games import Rules
from crib_env.players import Seat
from crib_env.players.policies.policy import PolicyAgent
from crib_env.rendering.html.table import render
from crib_env.views import Move

_ROWS = 6


def probabilities_of(agent: Any, rules: Rules, view: Any) -> dict[Move, float]:
    """Return `agent.probabilities(view)`, or without that method, 1 for the agent's chosen move."""
    if hasattr(agent, "probabilities"):
        told = _sampling(agent).probabilities(view)
        return {rules.moves.legal(view, move): float(p) for move, p in told.items() if p}
    return {Seat(agent, np.random.default_rng(0)).ask(view, ()): 1.0}


def _sampling(agent: Any) -> Any:
    """Return a copy of a network agent that samples from its policy, in place of the argmax.

    A value-based network, such as DQN's, has no probabilities, and is returned unchanged.
    """
    if not isinstance(agent, PolicyAgent) or agent.output is None:
        return agent
    learner = agent.training.get("algorithm") or agent.training.get("recipe", {}).get("learner")
    if learner in ("DQN", "QRDQN", "afterstate"):
        return agent
    return replace(agent, sample=True, delegate=_sampling(agent.delegate))


def choices_html(
    view: Any,
    values: Mapping[Move, Any],
    played: Move | None = None,
    probabilities: Mapping[Move, float] | None = None,
    parts: Mapping[Move, Any] | None = None,
    every: bool = False,
) -> Markup:
    """List the best moves in `values`, the move `played`, and the moves that an agent favours.

    `parts` splits each discard's value into hand, crib and pegging. `every` lists all the moves.
    """
    likely = {move for move, chance in (probabilities or {}).items() if chance >= 0.05}
    rows = [
        (move, value)
        for place, (move, value) in enumerate(values.items())
        if every or place < _ROWS or move == played or move in likely
    ]
    shown = {"rows": rows, "played": played, "probabilities": probabilities, "parts": parts}
    return render(__package__, "choices.html.jinja", view=view, **shown)
