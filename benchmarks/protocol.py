"""The benchmark protocol: fixed tasks, a fixed budget of steps, five seeds, the final policy.

    python benchmarks/protocol.py [--workers N] [TASK ...]

Runs are kept under runs/protocol/, so it goes on where it stopped. It prints the table, and with
all the tasks draws docs/images/protocol.png.
"""

import argparse
import json
import runpy
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import crib_agents
import crib_training
from crib_env.storage.files import write_file
from crib_training.curves.curve import WIN_RATE, Point
from crib_training.curves.evaluation import Evaluation
from crib_training.recipes.recipe import Recipe, load_recipe
from crib_training.runs.seeds import SEEDS as SEEDS_FILE
from crib_training.runs.seeds import mean_of
from crib_training.runs.trainer import limited_threads

ROOT, RUNS = Path(__file__).parents[1], Path("runs/protocol")
STEPS, SEEDS, FINAL_GAMES = 2**20, 5, 20_000
SHARED = {
    "steps": STEPS,
    "evaluations": 4,
    "eval_games": 4000,
    "eval_opponent": "expert",
    "threads": 1,
}
PEGGING = "CribbagePegging-v0"


@dataclass(frozen=True)
class Task:
    title: str
    env: str
    env_args: dict[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        return SHARED | {"env": self.env, "env_args": self.env_args, "observation": "raw"}

    def recipe(self, seed: int) -> Recipe:
        return load_recipe("quick", self.settings() | {"seed": seed})


TASKS = {
    "456": Task("Pegging, 456", PEGGING, {"ranks": "456"}),
    "A569K": Task("Pegging, A569K", PEGGING, {"ranks": "A569K"}),
    "pegging": Task("Pegging, full deck", PEGGING, {"ranks": "A23456789TJQK"}),
    "cribbage": Task("Whole game, raw cards", "Cribbage-v0"),
}
Result = tuple[list[Point], list[Point]]
"""The final policy of each seed, and the mean curve."""


def by_recipe(recipe: str, task: str, workers: int) -> Result:
    out = RUNS / task / recipe
    experiment = crib_training.train_seeds(
        recipe,
        out,
        seeds=SEEDS,
        games=FINAL_GAMES,
        resume=(out / SEEDS_FILE).exists(),
        workers=workers,
        **TASKS[task].settings(),
    )
    if not experiment.finished:
        raise KeyboardInterrupt
    return list(experiment.finals), experiment.curve


def by_script(task: str, workers: int) -> Result:
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        runs = list(pool.map(partial(_run_script, task), range(SEEDS)))
    *curve, finals = zip(*runs, strict=True)
    return list(finals), list(map(mean_of, curve))


def _run_script(task: str, seed: int) -> list[Point]:
    """Its curve, and last its final figure."""
    path, recipe = RUNS / task / "script" / f"seed-{seed}.json", TASKS[task].recipe(seed)
    if not path.exists():
        script = runpy.run_path(str(ROOT / "training/scripts/selfplay_ppo.py"))
        settings = script["Settings"](
            recipe.env, steps=STEPS, seed=seed, reports=recipe.evaluations, **recipe.env_args
        )
        points, evaluate = [], Evaluation.of(recipe)
        with limited_threads(1):
            agent = script["train"](
                settings, lambda steps, now: points.append(evaluate(now, steps))
            )
            points.append(Evaluation.final(recipe, FINAL_GAMES)(agent, STEPS))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, json.dumps(list(map(asdict, points))))
    return [Point(**point) for point in json.loads(path.read_text(encoding="utf-8"))]


def fixed(spec: str, task: Task) -> str:
    """The figure of a player that does not learn."""
    if task.env == PEGGING:
        return f"{crib_agents.exploitability(spec, env=task.env, env_args=task.env_args).value:.3f}"
    if spec == "expert":
        return "50%, by symmetry"
    match = crib_agents.tournament([spec, "expert"], games=SEEDS * FINAL_GAMES, seed=2026).matches[
        0
    ]
    return f"{match.win_rate:.1%} ±{50 * (match.interval[1] - match.interval[0]):.1f}"


def learned(finals: list[Point]) -> str:
    mean = mean_of(finals)
    if mean.measure == WIN_RATE:
        return f"{mean.mean:.1%} ±{100 * (mean.high - mean.mean):.1f}"
    return f"{mean.mean:.3f} ±{mean.high - mean.mean:.3f}"


def draw(results: dict[str, dict[str, Result]]) -> None:
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    for axes, (name, task) in zip(figure.subplots(2, 2).flat, TASKS.items(), strict=True):
        for learner, by_task in results.items():
            curve = by_task[name][1]
            steps = [point.steps / 1e6 for point in curve]
            axes.plot(steps, [point.mean for point in curve], "o-", markersize=3, label=learner)
            bounds = [point.low for point in curve], [point.high for point in curve]
            axes.fill_between(steps, *bounds, alpha=0.2, linewidth=0)
        measure = Evaluation.of(task.recipe(0)).title
        axes.set(title=task.title, xlabel="Millions of steps", ylabel=measure.capitalize())
        axes.grid(alpha=0.3)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(ROOT / "docs/images/protocol.png", dpi=90)


def main(tasks: list[str], workers: int) -> None:
    learners: dict[str, Callable[[str, int], Result]] = {
        "MaskablePPO against heuristic": partial(by_recipe, "quick"),
        "the script": by_script,
        "nash": partial(by_recipe, "nash"),
    }
    results = {name: {task: run(task, workers) for task in tasks} for name, run in learners.items()}
    if tasks == list(TASKS):
        draw(results)
    rows = [["Player", *(TASKS[task].title for task in tasks)], ["---"] * (1 + len(tasks))]
    for spec in ("random", "heuristic"):
        rows.append([spec, *(fixed(spec, TASKS[task]) for task in tasks)])
    for name, by_task in results.items():
        rows.append([name, *(learned(finals) for finals, _ in by_task.values())])
    rows.append(["the solver", *(fixed("expert", TASKS[task]) for task in tasks)])
    rows.append([])
    for name, by_task in results.items():
        by_seed = (
            ", ".join(f"{point.mean:.3f}" for point in finals) for finals, _ in by_task.values()
        )
        rows.append([name, *by_seed])
    for row in rows:
        print(f"| {' | '.join(row)} |" if row else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TASKS):
        parser.error(f"unknown task {unknown.pop()}; choose from {', '.join(TASKS)}")
    main(arguments.tasks or list(TASKS), arguments.workers)
