"""Has an agent play some deals, and values each of its decisions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from crib_agents.analysis.decisions import Decision, Judge, has_choice
from crib_agents.analysis.summary import Summary, summarise
from crib_agents.measures import exploitability
from crib_agents.pegging.strategies import Progress
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.checks import CribError, check_int
from crib_env.engine import GameBatch
from crib_env.games import make_rules
from crib_env.players import Agent, Baseline
from crib_env.players.specs import Spec, infer_game, resolve
from crib_env.views import AnyView

_BATCH = 100
_MOST_RANKS_FOR_A_SLOW_AGENT = 6
"""A slow agent's exploitability is measured only if the deck has at most this many ranks."""


@dataclass(frozen=True)
class PeggingMargins:
    """How an agent's pegging fares against an exact best response, in points a deal."""

    points: float
    """The points that a best response wins from the agent, averaged over dealer and pone."""
    as_pone: float
    """The agent's mean pegging margin as pone, when the dealer plays a best response to it."""
    as_dealer: float
    """The agent's mean pegging margin as dealer, when the pone plays a best response to it."""
    questions: int
    """The number of positions at which the agent was asked for its move."""


@dataclass(frozen=True)
class Analysis(Summary):
    """The result of `analyse`: the points that an agent lost by its decisions in new deals."""

    deals: int
    """The number of deals played. In a solitaire, the number of whole games."""
    seed: int
    """The seed from which the cards were dealt."""
    exploitability: PeggingMargins | None = None
    """The pegging's exploitability. It is None unless there are two players and it was measured."""
    unmeasured: str | None = None
    """Why the exploitability could not be measured, if it could not."""


def analyse(
    spec: Spec,
    deals: int = 1000,
    seed: int = 0,
    *,
    env: str | None = None,
    env_args: dict[str, Any] | None = None,
    worst: int = 5,
    exploit: bool = True,
    progress: Progress | None = None,
) -> Analysis:
    """Measure the points that an agent loses by its decisions, in any of the games.

    The agent plays single deals from equal scores, or whole solitaires. Each move is compared with
    the best move, as valued in points by `expert` (or by `montecarlo` with three or four players).

    Args:
        spec: An agent or a spec.
        deals: The number of deals, or of solitaire games, to play.
        seed: The seed from which the cards are dealt.
        env: The game's environment id. By default an agent file's own, or else Cribbage-v0.
        env_args: The game's arguments, as for `gym.make`.
        worst: How many of the costliest choices to keep.
        exploit: With two players, whether to also compute an exact best response to the agent's
            pegging. This queries the agent at every position it can reach, up to some millions.
        progress: A function that is called with the work done and the total.
    """
    deals, seed = check_int("deals", deals, 2, 1_000_000), check_int("seed", seed, 0)
    env, given = infer_game([spec], env, env_args)
    rules = make_rules(env, **given)
    if "episode" in rules.arguments:
        rules = make_rules(env, **given | {"episode": "deal", "reward": "points"})
    worst, agent, judge = check_int("worst", worst, 0), resolve(spec, rules), Judge(rules)
    report = progress or (lambda done, total: None)
    summary = summarise(judge, _play(agent, judge, deals, seed, report), worst)
    analysis = Analysis(**vars(summary), deals=deals, seed=seed)
    if not exploit or rules.seats != 2:
        return analysis
    ranks = len(rules.arguments.get("ranks", RANKS))
    if getattr(agent, "is_slow", False) and ranks > _MOST_RANKS_FOR_A_SLOW_AGENT:
        why = "asking it at every position can take hours; crib_agents.exploitability asks anyway"
        return replace(analysis, unmeasured=why)
    try:
        found = exploitability(spec, rules.id, rules.arguments, progress=progress)
    except CribError as error:  # The losses can still be reported without the exploitability.
        return replace(analysis, unmeasured=str(error))
    margins = PeggingMargins(found.value, -found.as_dealer, -found.as_pone, found.questions)
    return replace(analysis, exploitability=margins)


def _play(
    agent: Agent, judge: Judge, deals: int, seed: int, progress: Progress
) -> Iterator[Decision]:
    """Play the agent in seat 0, and yield each of its decisions with the legal moves' values."""
    rules, batch = judge.rules, GameBatch(judge.rules, min(_BATCH, deals))
    choices: list[tuple[int, AnyView, int]] = []

    def note(rows: Array, codes: Array) -> None:
        for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
            if batch.games["to_move"][row] == 0:
                choices.append((row, rules.view(batch.games[row], 0), code))

    batch.seating.on_moves = note
    others = [judge.agent] if rules.seats == 2 else [Baseline("heuristic")] * (rules.seats - 1)
    batch.seat(np.array([batch.seating.register(player) for player in (agent, *others)]))
    batch.seed(seed, "analysis")
    for done in range(0, deals, _BATCH):
        choices.clear()
        batch.start(batch.rows[: deals - done])
        for row, view, code in sorted(choices, key=itemgetter(0)):
            progress(done + row, deals)
            if has_choice(rules, view):
                action = int(rules.moves.actions_of_codes(np.array(code)))
                played = rules.moves.of_action(view, action)
                yield Decision(view, played, judge.values(view), game=done + row + 1)
    progress(deals, deals)
