"""How an agent is measured for a curve: exactly, or on games that training never sees."""

import os
from typing import Any, Self

import crib_agents
from crib_env.cards import RANKS
from crib_env.games import Rules
from crib_env.players.agent_file import NetworkAgent
from crib_env.players.specs import Spec, resolve
from crib_training.curves.curve import EXPLOITABILITY, MARGIN, SCORE, WIN_RATE, Point
from crib_training.recipes.recipe import Recipe


class Evaluation:
    """Gives an agent's point. It deals the same games every time.

    Args:
        rules: The game, which is played whole whatever its episodes.
        opponent: Is read once, so a file that changes later has no effect.
        games: How many to play.
        seed: Of those games.
        exact_ranks: A pegging game of up to so many ranks is measured by exploitability.
        stream: "selection" has other deals than any tournament.
    """

    def __init__(
        self,
        rules: Rules,
        opponent: Spec | None,
        games: int,
        seed: int,
        exact_ranks: int = Recipe.exact_ranks,
        stream: str = "selection",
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

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        return cls(recipe.rules, recipe.rival, recipe.eval_games, recipe.seed, recipe.exact_ranks)

    @classmethod
    def final(cls, recipe: Recipe, games: int) -> Self:
        """For a figure to quote: on other deals than the curve's, and exact at any size."""
        return cls(recipe.rules, recipe.rival, games, recipe.seed, len(RANKS), "tournament")

    def __call__(self, agent: NetworkAgent, steps: int) -> Point:
        if self.measure == EXPLOITABILITY:
            value = crib_agents.exploitability(agent, env=self._env, env_args=self._env_args).value
            return Point(steps, 0, value, value, value, self.measure)
        result = crib_agents.tournament(
            {"learner": agent} | self._rivals,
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
