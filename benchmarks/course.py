"""The figures of the course: each script of examples/course, trained with three seeds.

`python benchmarks/course.py DIR [ROW ...]` keeps each result in DIR, so it can be stopped and
started again, and several copies can share the work. It takes about an hour and a half of one core.
The manual's pictures are the curves of seed 0, in DIR/runs.
"""

import argparse
import json
import re
from contextlib import chdir, suppress
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

import crib_agents
import crib_training  # noqa: F401 (so that its import is not timed)
from crib_agents.tournaments.statistics import half_width_over_runs

COURSE = Path(__file__).parents[1] / "examples" / "course"
SEEDS, GAMES = 3, 30_000
TOURNAMENT_SEEDS = {"expert": 2029, "heuristic": 2030, None: 2029}
ROWS: dict[str, tuple[str, dict[str, int], str | None]] = {
    "ten_lines": ("ten_lines", {}, "expert"),
    "cards_early": ("cards", {"STEPS": 500_000}, "expert"),
    "cards": ("cards", {}, "expert"),
    "own_feature": ("own_feature", {}, "expert"),
    "table": ("table", {}, "expert"),
    "wide": ("wide", {}, "expert"),
    "from_nash": ("from_nash", {}, "heuristic"),
    "grid": ("grid", {}, None),
}
"""The script, the constants to change in it, and the opponent that it is measured against."""


def measure(row: str, seed: int) -> dict[str, float]:
    """Run a script up to its closing tournament, and then play one of our own."""
    script, constants, rival = ROWS[row]
    source = (COURSE / f"{script}.py").read_text().partition("\nprint(")[0]
    for name, value in (constants | {"SEED": seed}).items():
        source = re.sub(rf"(?m)^{name} = .*", f"{name} = {value}", source)
    names: dict[str, Any] = {"__name__": "__main__"}
    started = process_time()
    exec(source.replace(f"runs/{script}/", f"runs/{row}/"), names)
    seconds, model = process_time() - started, names["model"]
    model.save(f"runs/{row}/seed-{seed}/final.zip")
    players = {"mine": model} | ({rival: rival} if rival else {})
    env_args = None if rival else {"rounds": 2}
    result: Any = crib_agents.tournament(
        players, games=GAMES, seed=TOURNAMENT_SEEDS[rival], env_args=env_args, workers=1
    )
    figure = 100 * result.matches[0].win_rate if rival else result.standings[0].mean
    return {"figure": figure, "seconds": seconds, "steps": model.num_timesteps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    options.folder.mkdir(parents=True, exist_ok=True)
    for row in options.rows:
        paths = [options.folder.resolve() / f"{row}-{seed}.json" for seed in range(SEEDS)]
        for seed, path in enumerate(paths):
            with suppress(Timeout), FileLock(f"{path}.lock", blocking=False), chdir(path.parent):
                if not path.exists():
                    path.write_text(json.dumps(measure(row, seed)))
        if all(map(Path.exists, paths)):
            runs = [json.loads(path.read_text()) for path in paths]
            figures = np.array([run["figure"] for run in runs])
            print(
                f"{row}: {figures.mean():.2f} ±{half_width_over_runs(figures):.2f} "
                f"{figures.round(2)}, {runs[0]['steps']:,} steps, "
                f"at most {max(run['seconds'] for run in runs):.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
