"""A run folder: what `crib train` writes, and what `--resume` reads."""

import json
import zipfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from sb3_contrib import MaskablePPO

from crib_env import __version__
from crib_env.checks import CribError, brief, check_int
from crib_env.files import atomic_write, read_text, write_file
from crib_training.recipes.curve import CURVE, Point, read_curve
from crib_training.recipes.recipe import MAX_BYTES, Recipe, overlay

FORMAT_VERSION = 1
RUNS = Path("runs")
_SETTINGS = "settings.json"
_CHECKPOINT = "checkpoint.zip"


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
            raise CribError(f"{path} is in use; choose another --out, or go on with it by --resume")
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
            raise CribError(f"{path} holds no run to resume; give its folder as --out")
        text = read_text(path / _SETTINGS, MAX_BYTES)
        try:
            settings = json.loads(text)
            version, recipe = settings["format_version"], dict(settings["recipe"])
        except (KeyError, RecursionError, TypeError, ValueError):
            raise CribError(f"{path / _SETTINGS} is damaged, or is not a training run's") from None
        if check_int("format_version", version, 1) > FORMAT_VERSION:
            raise CribError(f"{path} has format version {version}; upgrade crib-env to resume it")
        return cls(path, Recipe(**overlay({}, recipe)))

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

    def save_checkpoint(self, model: MaskablePPO) -> None:
        with atomic_write(self.path / _CHECKPOINT) as file:
            model.save(file, exclude=["_last_obs"])  # type: ignore[arg-type]

    def restore(self, model: MaskablePPO) -> list[Point] | None:
        """Load weights, optimiser and step count, and return the curve; None without a checkpoint.

        Only tensors and JSON are read, so the zip's pickled fields never run.
        """
        checkpoint = self.path / _CHECKPOINT
        if not checkpoint.exists():
            return None
        try:
            with zipfile.ZipFile(checkpoint) as archive:
                data: dict[str, Any] = json.loads(archive.read("data"))
            model.set_parameters(str(checkpoint), device=model.device)
            model.num_timesteps = int(data["num_timesteps"])
        except Exception as error:
            raise CribError(
                f"{checkpoint} is damaged ({brief(error)}); the agent files beside it still play"
            ) from error
        curve = read_curve(self.path / CURVE) if (self.path / CURVE).exists() else []
        return [point for point in curve if point.steps <= model.num_timesteps]
