"""A run folder: what `crib train` writes, and what `--resume` reads."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from crib_env import __version__
from crib_env.checks import Argument, CribError, brief, errors_at
from crib_env.files import atomic_write, read_text, write_file
from crib_env.formats import read_versioned
from crib_training.recipes.curve import CURVE, Point, read_curve
from crib_training.recipes.learner import Learner
from crib_training.recipes.recipe import MAX_BYTES, Recipe, recipe_of

FORMAT_VERSION = 1
RUNS = Path("runs")
_SETTINGS = "settings.json"
_CHECKPOINT = "checkpoint.zip"


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    """The checkpoint is written last, so whatever a killed run wrote after it is simply redone."""

    path: Path
    recipe: Recipe

    @classmethod
    def create(cls, path: Path | None, name: str, recipe: Recipe) -> Self:
        if path is None:
            path = next(p for n in count(1) if not (p := RUNS / f"{name}-{n}").exists())
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise CribError(
                f"{path} is in use; choose another ",
                Argument("out"),
                ", or go on with it by ",
                Argument("resume", True),
            )
        path.mkdir(parents=True, exist_ok=True)
        settings = {
            "format_version": FORMAT_VERSION,
            "crib_env": __version__,
            "recipe": recipe.to_dict(),
        }
        write_file(path / _SETTINGS, json.dumps(settings, indent=2) + "\n")
        return cls(path, recipe)

    @classmethod
    def open(cls, path: Path | None) -> Self:
        """The run in `path`, or the latest under runs/."""
        if path is None:
            found = list(RUNS.glob(f"*/{_SETTINGS}"))
            path = max(found, key=lambda file: file.stat().st_mtime).parent if found else RUNS
        if not (path / _SETTINGS).exists():
            raise CribError(f"{path} holds no run to resume; give its folder as ", Argument("out"))
        text = read_text(path / _SETTINGS, MAX_BYTES)
        with errors_at(path / _SETTINGS):
            return cls(path, recipe_of({}, read_versioned(text, _Settings, FORMAT_VERSION).recipe))

    def refuse_changes(self, wanted: Recipe) -> None:
        for name, value in wanted.to_dict().items():
            if value != (saved := getattr(self.recipe, name)):
                raise CribError(
                    f"{self.path} was started with {name} = {brief(saved)}, not {brief(value)}; "
                    "leave that out to resume, or start a new run"
                )

    def snapshot(self, number: int) -> Path:
        (self.path / "snapshots").mkdir(exist_ok=True)
        return self.path / "snapshots" / f"{number}.safetensors"

    def save_checkpoint(self, learner: Learner) -> None:
        with atomic_write(self.path / _CHECKPOINT) as file:
            learner.save(file)

    def restore(self, learner: Learner) -> list[Point] | None:
        """Bring the learner to the checkpoint, and return the curve so far; None without one."""
        checkpoint = self.path / _CHECKPOINT
        if not checkpoint.exists():
            return None
        try:
            learner.restore(checkpoint)
        except Exception as error:
            raise CribError(
                f"{checkpoint} is damaged ({brief(error)}); the agent files beside it still play"
            ) from error
        curve = read_curve(self.path / CURVE) if (self.path / CURVE).exists() else []
        return [point for point in curve if point.steps <= learner.steps]
