"""A run folder: its settings, its lock and its checkpoint."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

from crib_agents.curves.curve import CURVE, PICTURE
from crib_agents.identity import Identity, find_change, identify
from crib_env import __version__
from crib_env.checks import CribError, brief, errors_at
from crib_env.players import Player, adapt
from crib_env.players.agent_file import BEST_AGENT
from crib_env.players.specs import resolve
from crib_env.storage.files import atomic_write
from crib_env.storage.folder import ResumableFolder
from crib_training.learners.protocol import Learner
from crib_training.recipes.recipe import Recipe, recipe_of

FORMAT_VERSION = 1
RUNS = Path("runs")
SETTINGS, CHECKPOINT, LAST_AGENT = "settings.json", "checkpoint.zip", "last.safetensors"
SNAPSHOTS, LOGS = "snapshots", "tensorboard"


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    sources: dict[str, Identity] = field(default_factory=dict)
    snapshot_steps: list[int] | None = None
    """A folder without these takes a snapshot at each evaluation."""


@dataclass(frozen=True)
class RunFolder:
    """A run's files. A checkpoint is written before it is evaluated, so a kill loses neither."""

    path: Path
    recipe: Recipe
    snapshot_steps: list[int]

    @classmethod
    def create(cls, path: Path, recipe: Recipe) -> Self:
        sources = {spec: identify(spec, p, recipe.rules) for spec, p in _players(recipe).items()}
        settings = {"crib_env": __version__, "recipe": recipe.to_dict(), "sources": sources}
        run_folder(path).claim(settings | {"snapshot_steps": recipe.snapshot_steps})
        return cls(path, recipe, recipe.snapshot_steps)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a run to resume it. One whose opponent or teacher has changed is refused."""
        settings = run_folder(path).read(_Settings)
        with errors_at(path / SETTINGS):
            recipe = recipe_of({}, settings.recipe)
        for spec, player in _players(recipe).items():
            known = settings.sources.get(spec, {})
            if change := find_change(known, spec, spec, player, recipe.rules):
                advice = f"restore it, set its digest in {SETTINGS} to null if it plays the same"
                raise run_folder(path).cannot_resume(change, advice)
        usual = recipe.checkpoints if recipe.snapshots else []
        return cls(path, recipe, settings.snapshot_steps or usual)

    def locked(self) -> AbstractContextManager[None]:
        return run_folder(self.path).locked()

    def refuse_changes(self, wanted: Recipe) -> None:
        run_folder(self.path).refuse_changes(self.recipe.to_dict(), wanted.to_dict())

    def save_checkpoint(self, learner: Learner) -> None:
        with atomic_write(self.path / CHECKPOINT) as file:
            learner.save(file)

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


def run_folder(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "run", SETTINGS, FORMAT_VERSION)


def _players(recipe: Recipe) -> dict[str, Player]:
    return {spec: adapt(resolve(spec, recipe.rules)) for spec in recipe.players}
