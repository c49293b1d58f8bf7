"""Makes the reference rows and curves of the benchmark protocol.

    python benchmarks/protocol.py [--workers N] [TASK ...]
    python benchmarks/protocol.py --search

Finished seeds are kept under runs/protocol/, so it goes on where it stopped. It prints the table,
and rewrites the shipped reference curves and docs/images/protocol.png. `--search` tries each
script's main settings instead, in the task A569K and on seeds that the protocol does not use.
"""

import argparse
import json
import sys
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

import crib_agents
from crib_agents.benchmarking.results import REFERENCES, reference_curves, title_of
from crib_agents.benchmarking.task import PROTOCOL_VERSION, TASKS
from crib_agents.curves.curve import plot_curve
from crib_env.storage.files import write_file

ROOT, RUNS = Path(__file__).parents[1], Path("runs/protocol")
LEARNERS = {
    "MaskablePPO against heuristic": "recipe_learner:learn?recipe=quick",
    "self-play PPO": "selfplay_ppo:learn",
    "magnetic mirror descent": "mmd:learn",
    "NFSP": "nfsp:learn",
    "nash": "recipe_learner:learn?recipe=nash",
}
CURVE_POINTS = {"pegging": 2}
"""Fewer than the usual four, as an exact measure of the full deck takes as long as the training."""
SEARCHES = {
    "selfplay_ppo:learn": {"last_entropy": (0.05, 0.15), "epochs": (1, 3)},
    "mmd:learn": {"last_temperature": (0.05, 0.15), "step_size": (0.5, 5)},
    "nfsp:learn": {"anticipation": (0.1, 0.4), "learning_rate": (1e-3, 3e-3)},
}
sys.path.append(str(ROOT / "training" / "scripts"))


def search(workers: int) -> None:
    for learner, grid in SEARCHES.items():
        for values in product(*grid.values()):
            query = "&".join(f"{key}={value}" for key, value in zip(grid, values, strict=True))
            spec = f"{learner}?{query}"
            result = crib_agents.benchmark(spec, "A569K", 2, first_seed=100, workers=workers)
            print(spec, [round(final, 3) for final in result.finals], flush=True)


def main(tasks: list[str], workers: int) -> None:
    references = json.loads(REFERENCES.read_text())["tasks"]
    for task, (name, learner) in product(tasks, LEARNERS.items()):
        out = RUNS / task / name.replace(" ", "-")
        spec = f"{learner}{'&' if '?' in learner else '?'}curve_points={CURVE_POINTS.get(task, 4)}"
        result = crib_agents.benchmark(spec, task, out=out, name=name, resume=True, workers=workers)
        print(result.to_markdown().splitlines()[-1], flush=True)
        kept = {key: result.to_dict()[key] for key in ("finals", "given", "curve")}
        rounded = json.loads(json.dumps(kept), parse_float=lambda text: round(float(text), 4))
        references.setdefault(task, {})[name] = rounded
        content = {"format_version": 1, "protocol": PROTOCOL_VERSION, "tasks": references}
        write_file(REFERENCES, json.dumps(content) + "\n")
    figure = Figure(figsize=(10, 3.3 * -(-len(references) // 2)), layout="constrained")
    for number, task in enumerate(task for task in TASKS if task in references):
        axes = figure.add_subplot(-(-len(references) // 2), 2, number + 1)
        for name, curve in reference_curves(task).items():
            plot_curve(axes, curve, name, linewidth=1.1)
        axes.set(title=f"Task {task}", xlabel="Steps", ylabel=title_of(task, curve), ylim=(0, None))
        axes.grid(alpha=0.3)
    labels = axes.get_legend_handles_labels()
    figure.legend(*labels, loc="outside lower center", ncols=len(LEARNERS), frameon=False)
    figure.savefig(ROOT / "docs/images/protocol.png", dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--search", action="store_true")
    arguments = parser.parse_args()
    if arguments.search:
        search(arguments.workers)
    else:
        main(arguments.tasks or list(TASKS), arguments.workers)
