"""A callback that records a learning curve like `crib train`'s, for any Stable-Baselines3 model."""

import io
import os
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from crib_agents.curves.curve import CURVE, PICTURE, Point, best_of, log_point, read_curve
from crib_agents.curves.evaluation import Evaluation
from crib_env.checks import CribError, check_int
from crib_env.players.agent_file import BEST_AGENT, read_agent
from crib_env.players.specs import Spec
from crib_env.storage.files import user_path, write_file
from crib_training.sb3.agents import seat
from crib_training.sb3.export import NotConvertible, convert
from crib_training.sb3.models import live_model

BEST_MODEL = "best.zip"
_FILES = CURVE, PICTURE, BEST_AGENT, BEST_MODEL
_PROGRESS = "crib_env_curve"
"""The attribute in which a model stores its curve so far. `model.save` saves it too."""


class CurveCallback(BaseCallback):
    """Plays a model against an opponent from time to time, and keeps its learning curve.

    Each evaluation, from step 0 on, is appended to `curve` and sent to the model's logger. Several
    calls of `learn` extend one curve, with a cumulative step count. A model loaded from a
    checkpoint continues the curve saved in `out`, from the checkpoint's step.

    Args:
        every: Steps between evaluations. There is one at the start and one at the end too.
        games: The number of games in each evaluation. Illegal actions are masked in them.
        opponent: The opponent in those games. A solitaire ignores it.
        seed: The seed of those games. Their deals never occur in training or in a tournament.
        out: A folder for curve.csv, curve.png and best.safetensors. A model that no agent file can
            hold is saved as best.zip instead. The plot has a line for each built-in player.
        delegate: If the model plays only one phase, the agent that plays the other. It replaces the
            environment's delegate, which an agent file may be unable to store.
        ignore_wrappers: As for `to_agent`.
    """

    def __init__(
        self,
        every: int = 50_000,
        games: int = 2000,
        opponent: Spec = "heuristic",
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
        delegate: Spec | None = None,
        ignore_wrappers: bool = False,
    ) -> None:
        super().__init__()
        self.every, self.games = check_int("every", every, 1), check_int("games", games, 2)
        self.opponent, self.seed = opponent, check_int("seed", seed, 0)
        self.out = None if out is None else user_path(out)
        self._options = {"delegate": delegate, "ignore_wrappers": ignore_wrappers}
        self.curve: list[Point] = []
        self._earlier_steps = 0
        """The steps of earlier calls of `learn`, which `model.num_timesteps` no longer includes."""
        self._files: dict[Point, tuple[str, bytes]] = {}
        """Maps the latest evaluation, and the best before it, to its agent's (file name, bytes)."""
        self._best_path: Path | None = None

    @property
    def baselines(self) -> dict[str, float]:
        """The built-in players' results, for the learning curve. Training must have begun."""
        return self._evaluate.baselines

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    def _on_training_start(self) -> None:
        rules = live_model(self.model, **self._options).rules
        self._evaluate = Evaluation(rules, self.opponent, self.games, self.seed)
        self._settings = [self._evaluate.key, self.games, self.seed]
        if self.curve:
            if not self._is_the_models(self.curve):
                raise CribError("this CurveCallback holds another model's curve; make a new one")
            self._earlier_steps = max(self.curve[-1].steps - self.model.num_timesteps, 0)
        elif self.out and any((self.out / name).exists() for name in _FILES):
            self._take_over(self.out)
        else:
            self._add_point()

    def _is_the_models(self, curve: list[Point]) -> bool:
        points = getattr(self.model, _PROGRESS, {}).get("points", [])
        return bool(points) and _outline(curve)[: len(points)] == points

    def _take_over(self, folder: Path) -> None:
        """Continue a folder's curve, if it is this model's and was measured in the same way."""
        progress = getattr(self.model, _PROGRESS, {})
        is_alike = progress.get("settings") == self._settings and (folder / CURVE).exists()
        found = read_curve(folder / CURVE, self._evaluate.measure) if is_alike else []
        if not self._is_the_models(found):
            raise CribError(
                f"{folder} already holds a curve or an agent, of another model or with another "
                "opponent, games or seed; choose another folder"
            )
        self._earlier_steps = max(progress["steps"] - self.model.num_timesteps, 0)
        self.curve = [point for point in found if point.steps <= self._steps]
        best = best_of(found)
        if (path := folder / BEST_AGENT).exists():
            # Re-evaluate the best agent, as an earlier resume may have cut its point off the curve.
            point = self._evaluate(read_agent(path), best.steps)
            self._files, self._best_path = {point: (BEST_AGENT, path.read_bytes())}, path
        elif (path := folder / BEST_MODEL).exists():
            self._files, self._best_path = {best: (BEST_MODEL, path.read_bytes())}, path
            # Resuming from a checkpoint older than the best model drops that model's result from
            # the curve. Back the model up, since a later resume might then overwrite it.
            if best not in self.curve:
                write_file(path.with_stem(f"best-{best.steps}"), path.read_bytes())

    def _on_step(self) -> bool:
        getattr(self.model, _PROGRESS, {})["steps"] = self._steps
        if self._steps >= self.every + self.curve[-1].steps:
            self._add_point(is_final=False)
        return True

    def _on_training_end(self) -> None:
        # The model is updated once more after its last step, so redo any evaluation at that step.
        if self.curve[-1].steps == self._steps:
            self._files.pop(self.curve.pop(), None)
        self._add_point()

    def _add_point(self, is_final: bool = True) -> None:
        trained = live_model(self.model, **self._options)
        agent: Any
        try:
            agent = convert(trained)
            file = BEST_AGENT, agent.to_bytes()
        except NotConvertible:
            agent = seat(trained)
            self.model.save(content := io.BytesIO())
            file = BEST_MODEL, content.getvalue()
        self.curve.append(point := self._evaluate(agent, self._steps))
        # Store the curve on the model, so that a resumed model can recognise its own curve.csv.
        # Mid-training, omit the last point: `_on_training_end` may replace it after a `model.save`.
        settled = self.curve if is_final else self.curve[:-1]
        progress = {"settings": self._settings, "points": _outline(settled), "steps": self._steps}
        setattr(self.model, _PROGRESS, progress)
        earlier = [best_of(list(self._files))] if self._files else []
        self._files = {best: self._files[best] for best in earlier} | {point: file}
        # Use a new logger: flushing the model's logger would write its training metrics too early.
        log_point(Logger(None, self.logger.output_formats), point)
        if self.out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
            name, best = self._files[best_of(list(self._files))]
            write_file(path := self.out / name, best)
            if self._best_path and self._best_path != path:  # Keep .zip or .safetensors, not both.
                self._best_path.unlink(missing_ok=True)
            self._best_path = path
            self._evaluate.write(self.out, self.curve)


def _outline(curve: list[Point]) -> list[str]:
    """Return a fingerprint of a curve, rounded so that it survives being saved by a spreadsheet."""
    return [f"{point.steps} {point.mean:.5f}" for point in curve]
