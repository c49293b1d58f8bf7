"""The learning curve of `crib train`, for any Stable-Baselines3 algorithm."""

import os
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback

from crib_env.checks import CribError, check_int
from crib_env.engine import BEST_AGENT, Spec
from crib_training.recipes.curve import (
    CURVE,
    PICTURE,
    Point,
    best_of,
    draw_curve,
    log_point,
    write_curve,
)
from crib_training.recipes.evaluation import Evaluation
from crib_training.sb3.export import to_agent


class CurveCallback(BaseCallback):
    """Gives any algorithm with an MLP policy the evaluation curve of `crib train`.

    The points gather in `curve` and go to the model's logger.

    Args:
        every: Steps between evaluations. There is one at the end too.
        games: Played at each, with illegal actions masked.
        opponent: Whom they are against; a solitaire has nobody.
        seed: Of those games, which neither training nor a tournament ever deals.
        out: A folder for curve.csv, curve.png and best.safetensors.
    """

    def __init__(
        self,
        every: int = 50_000,
        games: int = 2000,
        opponent: Spec = "heuristic",
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self.every, self.games = check_int("every", every, 1), check_int("games", games, 2)
        self.opponent, self.seed = opponent, check_int("seed", seed, 0)
        self.out = None if out is None else Path(out)
        if self.out is not None and (self.out / CURVE).exists():
            raise CribError(f"{self.out} already holds a curve; choose another folder")
        self.curve: list[Point] = []

    def _on_step(self) -> bool:
        if self.num_timesteps >= self.every + (self.curve[-1].steps if self.curve else 0):
            self._add_point()
        return True

    def _on_training_end(self) -> None:
        # The last update comes after the last step, so a point at these steps is out of date.
        self.curve = [point for point in self.curve if point.steps < self.num_timesteps]
        self._add_point()

    def _add_point(self) -> None:
        agent = to_agent(self.model, self.training_env)
        evaluation = Evaluation(agent.rules, self.opponent, self.games, self.seed)
        self.curve.append(evaluation(agent, self.num_timesteps))
        log_point(self.logger, self.curve[-1])
        if self.out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
            if best_of(self.curve) is self.curve[-1]:
                agent.save(self.out / BEST_AGENT)
            write_curve(self.out / CURVE, self.curve)
            draw_curve(self.out / PICTURE, self.curve, evaluation.title)
