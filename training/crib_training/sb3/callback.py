"""The learning curve of `crib train`, for any Stable-Baselines3 algorithm."""

import io
import os
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from crib_agents.curves.curve import CURVE, PICTURE, Point, best_of, log_point
from crib_agents.curves.evaluation import Evaluation
from crib_env.checks import CribError, check_int
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.specs import Spec
from crib_env.storage.files import user_path, write_file
from crib_training.sb3.agents import seat
from crib_training.sb3.export import NotConvertible, convert
from crib_training.sb3.models import live_model

BEST_MODEL = "best.zip"


class CurveCallback(BaseCallback):
    """Plays a model against an opponent from time to time, and keeps its learning curve.

    The points gather in `curve`, starting at step 0, and go to the model's logger. Over several
    calls of `learn` they make one curve, whose steps add up.

    Args:
        every: Steps between evaluations. There is one at the start and one at the end too.
        games: Played at each, with illegal actions masked.
        opponent: Whom they are against; a solitaire has nobody.
        seed: Of those games, which neither training nor a tournament ever deals.
        out: A folder for curve.csv, curve.png and best.safetensors. A model that no agent file can
            hold is saved as best.zip instead. The plot has a line for each built-in player.
        delegate: For a model of one phase, who plays the other in place of the environment's
            delegate, which an agent file may be unable to hold.
    """

    def __init__(
        self,
        every: int = 50_000,
        games: int = 2000,
        opponent: Spec = "heuristic",
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
        delegate: Spec | None = None,
    ) -> None:
        super().__init__()
        self.every, self.games = check_int("every", every, 1), check_int("games", games, 2)
        self.opponent, self.seed = opponent, check_int("seed", seed, 0)
        self.out = None if out is None else user_path(out)
        self.delegate = delegate
        self.curve: list[Point] = []
        self._check_folder()
        self._earlier_steps = 0
        """The steps of earlier calls of `learn`, which the model has stopped counting."""
        self._files: dict[Point, tuple[str, bytes]] = {}

    @property
    def baselines(self) -> dict[str, float]:
        """What the built-in players score in the curve's measure, once training has begun."""
        return self._evaluate.baselines

    def _check_folder(self) -> None:
        for name in (CURVE, PICTURE, BEST_AGENT, BEST_MODEL):
            if self.out is not None and not self.curve and (self.out / name).exists():
                raise CribError(f"{self.out} already holds {name}; choose another folder")

    def _on_training_start(self) -> None:
        self._check_folder()
        rules = live_model(self.model, delegate=self.delegate).rules
        self._evaluate = Evaluation(rules, self.opponent, self.games, self.seed)
        if self.curve:
            self._earlier_steps = max(self.curve[-1].steps - self.model.num_timesteps, 0)
        else:
            self._add_point()

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    def _on_step(self) -> bool:
        if self._steps >= self.every + self.curve[-1].steps:
            self._add_point()
        return True

    def _on_training_end(self) -> None:
        # The last update comes after the last step, so a point at these steps is out of date.
        if self.curve[-1].steps == self._steps:
            self.curve.pop()
        self._add_point()

    def _add_point(self) -> None:
        trained = live_model(self.model, delegate=self.delegate)
        agent: Any
        try:
            agent = convert(trained)
            file = BEST_AGENT, agent.to_bytes()
        except NotConvertible:
            agent = seat(trained)
            self.model.save(content := io.BytesIO())
            file = BEST_MODEL, content.getvalue()
        point = self._evaluate(agent, self._steps)
        # The best before this point is kept too, in case this one is replaced.
        earlier = [best_of(self.curve)] if self.curve else []
        self._files = {best: self._files[best] for best in earlier} | {point: file}
        self.curve.append(point)
        log_point(self.logger, point)
        if self.out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
            name, best = self._files[best_of(self.curve)]
            write_file(self.out / name, best)
            self._evaluate.write(self.out, self.curve)
