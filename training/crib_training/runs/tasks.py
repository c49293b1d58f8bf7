"""Trains a run up to its next evaluation, on a worker that may have no access to its folder."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from crib_agents.curves.curve import CURVE, PICTURE, Point
from crib_agents.identity.recognition import Identity, check_copy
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
from crib_training.runs.trainer import Run, Trainer, limited_threads

FINAL = "final.json"
_NEEDED = (SETTINGS, CHECKPOINT, BEST_AGENT, LAST_AGENT, CURVE, PICTURE, FINAL, f"{SNAPSHOTS}/*")
_MAX_BYTES = 1 << 31
_one_at_a_time = threading.Lock()
"""A lock that keeps tasks from overlapping, as torch's global thread count affects results."""


@dataclass(frozen=True)
class _Final:
    sha256: str
    games: int
    point: Point


def train_on(
    place: Path, files: dict[str, bytes], device: str, games: int, players: dict[str, Identity]
) -> tuple[dict[str, bytes], Run, Point | None]:
    """Train to the next evaluation, in a scratch copy of the `files` of the run folder `place`.

    Return the files that changed, the run so far, and (once it has finished) its final evaluation
    on `games` games. `players` holds hashes that the worker checks against its own files.
    """
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        write_files(path := Path(scratch), files)
        try:
            folder = RunFolder.read(path)
            for spec, identity in players_of(folder.recipe).items():
                check_copy(players[spec], identity, spec)
            with limited_threads(folder.recipe.threads):
                trainer = Trainer(folder.recipe, device)
                next(trainer.run(folder, lambda steps: True), None)
                run = replace(trainer.result(folder), path=place)
                final = _measure_final(folder, games) if run.finished else None
        except CribError as error:
            raise CribError(str(error).replace(scratch, str(place))) from None
        after = read_files(path, ("**/*",))
    return {name: now for name, now in after.items() if files.get(name) != now}, run, final


def write_files(path: Path, files: dict[str, bytes]) -> None:
    """Write a run's files, the checkpoint first, so that it can be resumed if killed midway."""
    for name in sorted(files, key=lambda name: (name != CHECKPOINT, name == CURVE)):
        (path / name).parent.mkdir(exist_ok=True)
        write_file(path / name, files[name])


def read_files(path: Path, patterns: tuple[str, ...] = _NEEDED) -> dict[str, bytes]:
    found = (file for pattern in patterns for file in path.glob(pattern) if file.is_file())
    return {file.relative_to(path).as_posix(): read_bytes(file, _MAX_BYTES) for file in found}


def _measure_final(folder: RunFolder, games: int) -> Point:
    """Evaluate the final agent and cache the result, since an exact measure can take minutes."""
    agent, recipe = read_agent(folder.path / LAST_AGENT), folder.recipe
    with suppress(CribError):
        known = run_folder(folder.path).read(_Final, FINAL)
        if (known.sha256, known.games) == (agent.digest, games):
            return known.point
    point = recipe.evaluation(games)(agent, recipe.checkpoints[-1])
    run_folder(folder.path).write(asdict(_Final(agent.digest, games, point)), FINAL)
    return point
