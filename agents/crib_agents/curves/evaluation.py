"""How an agent is measured for a curve: exactly, or on games that training never sees."""

import copy
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from crib_agents.curves.curve import (
    CURVE,
    EXPLOITABILITY,
    MARGIN,
    PICTURE,
    SCORE,
    WIN_RATE,
    Point,
    draw_curve,
    write_curve,
)
from crib_agents.measures import exploitability
from crib_agents.tournaments import tournament
from crib_agents.tournaments.entrants import team
from crib_env.cards import RANKS
from crib_env.games import Rules, make_rules
from crib_env.players.specs import Spec, resolve

DEFAULT_EXACT_RANKS = 6
"""The default of `exact_ranks`: a pegging game of up to so many ranks is measured exactly."""
BASELINES = Path(__file__).with_name("baselines.json")
_GAMES_FOR_A_BASELINE = 1200


class Evaluation:
    """Measures an agent for one point of a curve, on the same games every time.

    Args:
        rules: The game, which is played whole whatever its episodes.
        opponent: Is read once, so a file that changes later has no effect.
        games: How many to play.
        seed: Of those games.
        exact_ranks: A pegging game of up to so many ranks is measured by exploitability.
        stream: Which of the seed's unrelated sets of deals to play. No tournament plays those of
            "selection".
        partner: With four players, who sits opposite. By default, a copy of the agent.
    """

    def __init__(
        self,
        rules: Rules,
        opponent: Spec | None,
        games: int,
        seed: int,
        exact_ranks: int = DEFAULT_EXACT_RANKS,
        stream: str = "selection",
        partner: str | None = None,
    ) -> None:
        self._env, self._seed, self._stream = rules.id, seed, stream
        self._env_args = rules.rule_arguments
        self._games = games + -games % rules.seats
        self._rivals: dict[str, Any] = {}
        if rules.seats == 1 or opponent is None:
            self.measure, self.title = SCORE, "mean score"
        elif rules.plays_for_margin and len(rules.arguments["ranks"]) <= exact_ranks:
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
        if (shipped := json.loads(BASELINES.read_text())["figures"].get(self.key)) is not None:
            return shipped
        brief = copy.copy(self)
        brief._games = min(self._games, _GAMES_FOR_A_BASELINE)
        return brief.measure_baselines()

    @property
    def key(self) -> str:
        """Names this game and measure, as the shipped table of baselines does."""
        return f"{self._env} {json.dumps(self._env_args)} {self.title}"

    def measure_baselines(self) -> dict[str, float]:
        rules = make_rules(self._env, **self._env_args)
        # For these decks the expert would have to be solved first, which takes minutes.
        is_unsolved = DEFAULT_EXACT_RANKS < len(self._env_args.get("ranks", "")) < len(RANKS)
        experts = ["expert"] if rules.seats <= 2 and not is_unsolved else []
        return {name: self(name, 0).mean for name in (*rules.baselines, *experts)}

    def write(
        self, folder: Path, curve: Sequence[Point], seeds: Sequence[Sequence[Point]] = ()
    ) -> None:
        """Write a curve's CSV file and plot. `seeds` holds the curves that it is the mean of."""
        write_curve(folder / CURVE, curve)
        draw_curve(folder / PICTURE, curve, self.title, seeds, self.baselines)

    def __call__(self, agent: Spec, steps: int) -> Point:
        if self.measure == EXPLOITABILITY:
            value = exploitability(agent, env=self._env, env_args=self._env_args).value
            return Point(steps, 0, value, value, value, self.measure)
        result = tournament(
            {"learner": agent if self._partner is None else team(agent, self._partner)}
            | self._rivals,
            self._env,
            self._games,
            self._seed,
            self._env_args,
            stream=self._stream,
            gauntlet=bool(self._rivals),
        )
        if self.measure == SCORE:
            standing = result.standings[0]
            return Point(steps, standing.games, standing.mean, *standing.interval, SCORE)
        match = result.matches[0]
        if self.measure == MARGIN:
            return Point(steps, match.games, match.margin, *match.margin_interval, MARGIN)
        return Point(steps, match.games, match.win_rate, *match.interval, WIN_RATE)
