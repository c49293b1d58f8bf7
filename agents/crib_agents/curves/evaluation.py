"""Evaluates an agent for a learning curve, by exact exploitability or on held-out games."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from crib_agents.curves import curve
from crib_agents.curves.curve import EXPLOITABILITY, MARGIN, SCORE, WIN_RATE, Curve, Point
from crib_agents.measures import exploitability
from crib_agents.tournaments import tournament
from crib_agents.tournaments.entrants import team
from crib_env.cards import RANKS
from crib_env.games import Rules
from crib_env.players.specs import Spec, resolve

DEFAULT_EXACT_RANKS = 6
"""By default, a pegging game with at most this many ranks is evaluated by exploitability."""
BASELINES = Path(__file__).with_name("baselines.json")
_GAMES_FOR_A_BASELINE = 1200


@dataclass(eq=False)
class Evaluation:
    """Measures an agent for one point of a learning curve, on the same games every time."""

    rules: Rules
    """The game. Whole games are played, even if its episodes are single deals."""
    opponent: Spec | None
    """The agent to play against. It is loaded once, so later changes to its file have no effect."""
    games: int
    seed: int
    exact_ranks: int = DEFAULT_EXACT_RANKS
    """A pegging game with at most this many ranks is measured by exploitability."""
    stream: str = "selection"
    """Which of the seed's independent sets of deals to play. Tournaments use "tournament"."""
    partner: str | None = None
    """With four players, who sits opposite the agent. By default, a copy of the agent."""

    def __post_init__(self) -> None:
        rules, opponent, partner = self.rules, self.opponent, self.partner
        self.games += -self.games % rules.seats
        self._rivals: dict[str, Any] = {}
        if rules.seats == 1 or opponent is None:
            self.measure, self.title = SCORE, "mean score"
        elif rules.plays_for_margin and len(rules.arguments["ranks"]) <= self.exact_ranks:
            self.measure, self.title = EXPLOITABILITY, "exploitability"
        else:
            self._rivals["opponent"] = resolve(opponent, rules)
            self.measure = MARGIN if rules.plays_for_margin else WIN_RATE
            self.title = "mean margin" if rules.plays_for_margin else "win rate"
            if isinstance(opponent, str | os.PathLike):
                self.title += f" against {os.fspath(opponent)}"
        self._partner = resolve(partner, rules) if partner else None
        self.title += f", with the partner {partner}" if partner else ""

    @cached_property
    def baselines(self) -> dict[str, float]:
        """The built-in players' results: precomputed for the usual games, or else measured now."""
        shipped = json.loads(BASELINES.read_text())["figures"].get(self.key)
        return shipped or self.measure_baselines(min(self.games, _GAMES_FOR_A_BASELINE))

    @property
    def key(self) -> str:
        """The key of this game and metric in baselines.json, the built-in players' results."""
        return f"{self.rules.id} {json.dumps(self.rules.rule_arguments)} {self.title}"

    def measure_baselines(self, games: int) -> dict[str, float]:
        # With 7 to 12 ranks, pegging has no stored expert, and solving for one takes minutes.
        is_unsolved = DEFAULT_EXACT_RANKS < len(self.rules.arguments.get("ranks", "")) < len(RANKS)
        experts = ["expert"] if self.rules.seats <= 2 and not is_unsolved else []
        return {name: self(name, 0, games).mean for name in (*self.rules.baselines, *experts)}

    def write(self, folder: Path, *runs: Curve) -> None:
        """Write the CSV file and plot of one run's curve, or of the mean of several."""
        curve.write_curve(folder, runs, self.title, lines=self.baselines)

    def __call__(self, agent: Spec, steps: int, games: int | None = None) -> Point:
        env, env_args = self.rules.id, self.rules.rule_arguments
        if self.measure == EXPLOITABILITY:
            value = exploitability(agent, env, env_args).value
            return Point(steps, 0, value, value, value, self.measure)
        learner = agent if self._partner is None else team(agent, self._partner)
        agents, games = {"learner": learner} | self._rivals, games or self.games
        result = tournament(
            agents, env, games, self.seed, env_args, stream=self.stream, gauntlet=True
        )
        (own,) = (row for row in result.standings if row.agent == "learner")
        return Point(steps, own.games, own.mean, *own.interval, self.measure)
