"""Training a run from one evaluation to the next, on a worker that may share no disk with us."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from crib_agents.curves.curve import CURVE, PICTURE, Point
from crib_agents.identity.recognition import Identity, check_copy
from crib_env import __version__
from crib_env.checks import CribError
from crib_env.players.agent_file import BEST_AGENT, read_agent
from crib_env.storage.files import read_bytes, write_file
from crib_training.runs.run_folder import (
    CHECKPOINT,
    LAST_AGENT,
    SETTINGS,
    SNAPSHOTS,
    RunFolder,
    players_of,
    run_folder,
)
from crib_training.runs.trainer import Trainer, limited_threads

FINAL = "final.json"
_NEEDED = (SETTINGS, CHECKPOINT, BEST_AGENT, LAST_AGENT, CURVE, PICTURE, FINAL, f"{SNAPSHOTS}/*")
_MAX_BYTES = 1 << 31
_one_at_a_time = threading.Lock()
"""A worker's threads share torch's thread count, which changes how sums round."""


@dataclass(frozen=True)
class TrainingTask:
    """A task: a run folder's files, and what to do with them."""

    path: Path
    files: dict[str, bytes]
    device: str
    final_games: int
    players: dict[str, Identity]
    """Digests that the worker checks against its own files."""
    version: str = __version__


@dataclass(frozen=True)
class TaskResult:
    files: dict[str, bytes]
    """The contents of the run folder's files that have changed, by name."""
    curve: tuple[Point, ...]
    kept: Point | None
    final: Point | None
    """The last policy's evaluation on fresh games, once the run is over."""


@dataclass(frozen=True)
class _Final:
    sha256: str
    games: int
    point: Point


def run_task(task: TrainingTask) -> TaskResult:
    if task.version != __version__:
        raise CribError(f"a worker has crib-env {__version__}; install {task.version} there")
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        write_files(path := Path(scratch), task.files)
        try:
            folder = RunFolder.read(path)
            for spec, identity in players_of(folder.recipe).items():
                check_copy(task.players[spec], identity, spec)
            with limited_threads(folder.recipe.threads):
                trainer = Trainer(folder.recipe, task.device)
                next(trainer.run(folder, lambda steps: True), None)
                is_over = trainer.learner.steps == folder.recipe.checkpoints[-1]
                final = _measure_final(folder, task.final_games) if is_over else None
        except CribError as error:
            raise CribError(str(error).replace(scratch, str(task.path))) from None
        files = read_files(path, ("**/*",))
    assert trainer.history is not None
    changed = {name: content for name, content in files.items() if task.files.get(name) != content}
    return TaskResult(changed, tuple(trainer.history.curve), trainer.history.kept, final)


def write_files(path: Path, files: dict[str, bytes]) -> None:
    """Write the checkpoint first and the curve last, so that a kill leaves a resumable run."""
    for name in sorted(files, key=lambda name: (name != CHECKPOINT, name == CURVE)):
        (path / name).parent.mkdir(exist_ok=True)
        write_file(path / name, files[name])


def read_files(path: Path, patterns: tuple[str, ...] = _NEEDED) -> dict[str, bytes]:
    found = (file for pattern in patterns for file in path.glob(pattern) if file.is_file())
    return {file.relative_to(path).as_posix(): read_bytes(file, _MAX_BYTES) for file in found}


def _measure_final(folder: RunFolder, games: int) -> Point:
    """Evaluate the final agent, and cache the result.

    In a pegging game the evaluation is exact, which can take minutes.
    """
    agent, recipe = read_agent(folder.path / LAST_AGENT), folder.recipe
    with suppress(CribError):
        known = run_folder(folder.path).read(_Final, FINAL)
        if (known.sha256, known.games) == (agent.digest, games):
            return known.point
    point = recipe.final_evaluation(games)(agent, recipe.checkpoints[-1])
    run_folder(folder.path).write(asdict(_Final(agent.digest, games, point)), FINAL)
    return point
