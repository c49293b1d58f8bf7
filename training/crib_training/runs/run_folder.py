"""A run folder: its settings, lock and checkpoint, and copying its files to and from a worker."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from crib_agents.curves.curve import CURVE, PICTURE, Point
from crib_agents.identity.recognition import Identity, identify, recognise
from crib_env import __version__
from crib_env.checks import CribError, brief, errors_at
from crib_env.players.agent_file import BEST_AGENT, read_agent
from crib_env.players.specs import resolve
from crib_env.storage.files import atomic_write, read_bytes, write_file
from crib_env.storage.folder import ResumableFolder
from crib_training.learners.interface import Learner
from crib_training.recipes.recipe import Recipe, recipe_of

FORMAT_VERSION = 1
RUNS = Path("runs")
SETTINGS, CHECKPOINT, LAST_AGENT = "settings.json", "checkpoint.zip", "last.safetensors"
SNAPSHOTS, LOGS, FINAL = "snapshots", "tensorboard", "final.json"
_NEEDED = (SETTINGS, CHECKPOINT, BEST_AGENT, LAST_AGENT, CURVE, PICTURE, FINAL, f"{SNAPSHOTS}/*")
_MAX_BYTES = 1 << 31


@dataclass(frozen=True)
class _Settings:
    recipe: dict[str, Any]
    snapshot_steps: list[int] | None = None
    """The steps at which to save the policy for self-play. None saves it at each evaluation."""
    same_agents: bool = False


@dataclass(frozen=True)
class _Final:
    sha256: str
    games: int
    point: Point


@dataclass(frozen=True)
class RunFolder:
    """The folder of one training run, with the settings that are stored in it."""

    path: Path
    recipe: Recipe
    snapshot_steps: list[int]
    same_agents: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        settings = _folder(path).read(_Settings)
        with errors_at(path / SETTINGS):
            recipe = recipe_of({}, settings.recipe)
        usual = recipe.checkpoints if recipe.snapshots else []
        return cls(path, recipe, settings.snapshot_steps or usual, settings.same_agents)

    def save_checkpoint(self, learner: Learner) -> None:
        with atomic_write(self.path / CHECKPOINT) as file:
            learner.save(file)

    def restore(self, learner: Learner) -> bool:
        """Load the checkpoint into the learner. Return False if the run has no checkpoint yet."""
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

    def measure_final(self, games: int) -> Point:
        """Evaluate the final agent, and cache the result, as exploitability can take minutes."""
        agent, folder = read_agent(self.path / LAST_AGENT), _folder(self.path)
        with suppress(CribError):
            known = folder.read(_Final, FINAL)
            if (known.sha256, known.games) == (agent.digest, games):
                return known.point
        point = self.recipe.evaluation(games)(agent, self.recipe.checkpoints[-1])
        folder.write(asdict(_Final(agent.digest, games, point)), FINAL)
        return point


@contextmanager
def open_run(path: Path, recipe: Recipe, resume: bool, same_agents: bool) -> Iterator[RunFolder]:
    """Begin a run, or resume one that has the same recipe and players, and hold its lock."""
    players = players_of(recipe)
    with (folder := _folder(path)).opened(resume) as stored:
        if stored:
            refuse_changes(folder, RunFolder.read(path).recipe, recipe, path)
        specs: dict[str, Identity] = {spec: {"spec": spec} for spec in players}
        record = recognise(folder, stored, players, same_agents, specs)
        new = {
            "crib_env": __version__,
            "recipe": recipe.to_dict(),
            "snapshot_steps": recipe.snapshot_steps,
        }
        if (settings := (stored or new) | record) != stored:
            folder.write(settings)
        yield RunFolder.read(path)


def refuse_changes(folder: ResumableFolder, saved: Recipe, wanted: Recipe, run: Path) -> None:
    """Refuse to resume with changed settings. If `steps` grew, explain how to extend the run."""
    if wanted.steps > saved.steps:
        raise CribError(
            f"cannot resume {folder.path}: steps was {saved.steps}, not {wanted.steps}; init "
            "lengthens a finished run, so repeat its command as crib train "
            f"--set init={shlex.quote(str(run))} --out NEW"
        )
    folder.refuse_changes(saved.to_dict(), wanted.to_dict())


def players_of(recipe: Recipe) -> dict[str, Identity]:
    return {spec: identify(spec, resolve(spec, recipe.rules)) for spec in recipe.players}


def new_path(name: str) -> Path:
    """Create runs/NAME-N, with the lowest unused N. Concurrent calls get different folders."""
    RUNS.mkdir(exist_ok=True)
    numbers = count(1)
    while True:
        with suppress(FileExistsError):
            (path := RUNS / f"{name}-{next(numbers)}").mkdir()
            return path


def latest_path(*markers: str) -> Path:
    """Return the folder under runs/ with the newest file whose name is one of `markers`."""
    found = [file for marker in markers for file in RUNS.glob(f"*/{marker}")]
    return max(found, key=lambda file: file.stat().st_mtime).parent if found else RUNS


def write_files(path: Path, files: dict[str, bytes]) -> None:
    """Write a run's files, checkpoint first, so that the run can resume if this is interrupted."""
    for name in sorted(files, key=lambda name: (name != CHECKPOINT, name == CURVE)):
        (path / name).parent.mkdir(exist_ok=True)
        write_file(path / name, files[name])


def read_files(path: Path, patterns: tuple[str, ...] = _NEEDED) -> dict[str, bytes]:
    found = (file for pattern in patterns for file in path.glob(pattern) if file.is_file())
    return {file.relative_to(path).as_posix(): read_bytes(file, _MAX_BYTES) for file in found}


def _folder(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "run", "recipe", (SETTINGS, CHECKPOINT), SETTINGS, FORMAT_VERSION)
