"""A run folder: its settings, its lock and its checkpoint."""

import json
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

from crib_agents.sources import Sources, source_files
from crib_env import __version__
from crib_env.checks import Argument, CribError, brief, errors_at
from crib_env.players import adapt
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.specs import resolve
from crib_env.storage.file_kinds import Kind, expecting
from crib_env.storage.files import atomic_write, read_text, write_file
from crib_env.storage.formats import read_versioned
from crib_env.storage.locks import locked
from crib_training.curves.curve import CURVE, PICTURE
from crib_training.learners.protocol import Learner
from crib_training.recipes.recipe import MAX_BYTES, Recipe, first_difference, recipe_of

FORMAT_VERSION = 1
RUNS = Path("runs")
SETTINGS, CHECKPOINT, LAST_AGENT = "settings.json", "checkpoint.zip", "last.safetensors"
SNAPSHOTS, LOGS = "snapshots", "tensorboard"


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    sources: dict[str, dict[str, str | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class RunFolder:
    """The checkpoint is written before its evaluation, which a killed run can make from it."""

    path: Path
    recipe: Recipe
    sources: Sources
    """Of the players that the recipe names, as they were when the run began."""

    @classmethod
    def create(cls, path: Path, recipe: Recipe) -> Self:
        folder = cls(path, recipe, _sources_of(recipe))
        claim(path, SETTINGS, folder._settings())
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        with expecting(path, Kind.RUN):
            if not (path / SETTINGS).exists():
                raise CribError(
                    f"{path} holds no run to resume, for it has no {SETTINGS}; restore that, "
                    "or give the run's folder as ",
                    Argument("out"),
                )
            text = read_text(path / SETTINGS, MAX_BYTES)
            with errors_at(path / SETTINGS):
                settings = read_versioned(text, _Settings, FORMAT_VERSION)
                recipe = recipe_of({}, settings.recipe)
        sources = _sources_of(recipe)
        if change := sources.continue_from(settings.sources):
            raise CribError(
                f"cannot resume {path}: {change}; restore it, set its digest in {SETTINGS} to "
                "null if it plays the same, or start a new run"
            )
        return cls(path, recipe, sources)

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.path, "training")

    def refuse_changes(self, wanted: Recipe) -> None:
        if difference := first_difference(self.recipe, wanted):
            raise CribError(
                f"{self.path} was started with {difference}; "
                "leave that out to resume, or start a new run"
            )

    def save_checkpoint(self, learner: Learner) -> None:
        with atomic_write(self.path / CHECKPOINT) as file:
            learner.save(file)
        if self.sources.drop_outputs():
            write_file(self.path / SETTINGS, json.dumps(self._settings(), indent=2) + "\n")

    def restore(self, learner: Learner) -> bool:
        """Bring the learner to the checkpoint. Returns False if the run has not come so far."""
        checkpoint = self.path / CHECKPOINT
        if not checkpoint.exists():
            for name in (BEST_AGENT, LAST_AGENT, CURVE, PICTURE, SNAPSHOTS):
                if (self.path / name).exists():
                    raise CribError(
                        f"{checkpoint} is missing, and starting afresh would overwrite {name}; "
                        "restore it, or train into another folder"
                    )
            return False
        try:
            learner.restore(checkpoint)
        except Exception as error:
            raise CribError(
                f"{checkpoint} is damaged ({brief(error)}); the agent files beside it still play"
            ) from error
        if learner.steps > self.recipe.checkpoints[-1]:
            raise CribError(f"{checkpoint} has more steps than this run; restore the run's own")
        return True

    def _settings(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "crib_env": __version__,
            "recipe": self.recipe.to_dict(),
            "sources": self.sources.digests,
        }


def new_path(name: str) -> Path:
    """Makes a numbered folder under runs/. Two commands that start at once get one each."""
    RUNS.mkdir(exist_ok=True)
    numbers = count(1)
    while True:
        with suppress(FileExistsError):
            (path := RUNS / f"{name}-{next(numbers)}").mkdir()
            return path


def latest_path(*markers: str) -> Path:
    """The folder under runs/ in which one of these files was written last."""
    found = [file for marker in markers for file in RUNS.glob(f"*/{marker}")]
    return max(found, key=lambda file: file.stat().st_mtime).parent if found else RUNS


def claim(path: Path, name: str, settings: dict[str, Any]) -> None:
    """Write the first file of a folder that must be new or empty."""
    _refuse_if_used(path)  # Another's folder gets no lock file from us.
    with locked(path, "training"):
        _refuse_if_used(path)
        write_file(path / name, json.dumps(settings, indent=2) + "\n")


def is_unused(path: Path) -> bool:
    """A start that was killed may have left its lock, and a half-written first file."""
    if not path.is_dir():
        return not path.exists()
    return all(file.match(".lock") or file.match(".*.partial") for file in path.iterdir())


def _refuse_if_used(path: Path) -> None:
    if not is_unused(path):
        raise CribError(
            f"{path} is in use; choose another ",
            Argument("out"),
            ", or go on with it by ",
            Argument("resume", True),
        )


def _sources_of(recipe: Recipe) -> Sources:
    agents = {spec: resolve(spec, recipe.rules) for spec in recipe.players}
    sources = Sources({spec: source_files(spec, agent) for spec, agent in agents.items()})
    for spec, agent in agents.items():
        if digest := adapt(agent).digest:
            sources.digests.setdefault(spec, {})["weights"] = digest
    return sources
