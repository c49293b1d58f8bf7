"""A run's evaluations so far: the curve and the agent files, kept in step with each other."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from crib_env import __version__
from crib_env.checks import CribError
from crib_env.players.agent_file import BEST_AGENT, NetworkAgent, read_agent
from crib_env.storage.folder import first_difference
from crib_training.curves.curve import (
    CURVE,
    PICTURE,
    Point,
    best_of,
    draw_curve,
    read_curve,
    write_curve,
)
from crib_training.curves.evaluation import Evaluation
from crib_training.learners.protocol import Learner
from crib_training.recipes.recipe import recipe_of
from crib_training.runs.run_folder import CHECKPOINT, LAST_AGENT, SETTINGS, SNAPSHOTS, RunFolder


class History:
    """Takes up what a folder holds, for a learner that stands at the folder's checkpoint.

    What is missing is made again where that can be done exactly. Anything that the checkpoint
    cannot account for is refused, before any file is written.
    """

    def __init__(self, folder: RunFolder, evaluation: Evaluation, learner: Learner) -> None:
        self._path, self._recipe, self._evaluate = folder.path, folder.recipe, evaluation
        self._ends = self._recipe.checkpoints
        done = sum(end <= learner.steps for end in self._ends)
        # The first release wrote its checkpoint last, so its files may be one evaluation ahead.
        self._reached = self._ends[: done + 1]
        self._points = self._read_curve()
        wanted = self.snapshots(done) if done < len(self._ends) else []
        own = [self._path / BEST_AGENT, self._path / LAST_AGENT, *wanted, self._snapshot(done)]
        self._on_disk = {path: self._read_agent(path) for path in own if path.exists()}
        self._agents = {agent.training["steps"]: agent for agent in self._on_disk.values()}
        if learner.steps in self._ends:
            self._take_up(learner)
        self._refuse_losses(wanted)
        unmeasured = sorted(self._agents.keys() - self._points.keys())
        self._points |= {steps: evaluation(self._agents[steps], steps) for steps in unmeasured}
        self.recovered = [self._points[steps] for steps in unmeasured]
        """The points that the curve lacked."""
        if self._agents:
            self._write_agents()
            if unmeasured or not (self._path / PICTURE).exists():
                self._write_curve()

    @property
    def curve(self) -> list[Point]:
        return [self._points[steps] for steps in sorted(self._points)]

    @property
    def kept(self) -> Point | None:
        """The point of the agent that the folder stands for."""
        return self._choose([self._points[steps] for steps in sorted(self._agents)])

    def snapshots(self, number: int) -> list[Path]:
        """The frozen opponents for the steps that lead to this evaluation."""
        return list(map(self._snapshot, range(max(number - self._recipe.snapshots, 0), number)))

    def add(self, learner: Learner) -> Point:
        self._agents[learner.steps] = agent = self._agent_of(learner)
        self._points[learner.steps] = point = self._evaluate(agent, learner.steps)
        self._write_agents()
        self._write_curve()
        return point

    def _choose(self, points: list[Point]) -> Point | None:
        return (best_of(points) if self._recipe.keep == "best" else points[-1]) if points else None

    def _snapshot(self, number: int) -> Path:
        return self._path / SNAPSHOTS / f"{number}.safetensors"

    def _agent_of(self, learner: Learner) -> NetworkAgent:
        agent, recipe = learner.agent(), self._recipe
        made = {"steps": learner.steps, "seed": recipe.seed, "crib_env": __version__}
        return replace(agent, training=agent.training | made | {"recipe": recipe.to_dict()})

    def _write_agents(self) -> None:
        kept, latest = self.kept, max(self._agents)
        assert kept is not None
        files = {self._path / LAST_AGENT: latest, self._path / BEST_AGENT: kept.steps}
        if self._recipe.snapshots:
            (self._path / SNAPSHOTS).mkdir(exist_ok=True)
            for steps in self._agents:
                path = self._snapshot(self._ends.index(steps))
                if steps == latest or not path.exists():
                    files[path] = steps
        for path, steps in files.items():
            there, agent = self._on_disk.get(path), self._agents[steps]
            if there is None or there.digest != agent.digest:
                agent.save(path)
        self._on_disk = {path: self._agents[steps] for path, steps in files.items()}
        self._agents = {steps: self._agents[steps] for steps in (kept.steps, latest)}

    def _write_curve(self) -> None:
        write_curve(self._path / CURVE, self.curve)
        draw_curve(self._path / PICTURE, self.curve, self._evaluate.title)

    def _read_curve(self) -> dict[int, Point]:
        path = self._path / CURVE
        curve = read_curve(path, self._evaluate.measure) if path.exists() else []
        for point in curve:
            self._check_steps(path, point.steps)
        return {point.steps: point for point in curve}

    def _read_agent(self, path: Path) -> NetworkAgent:
        try:
            agent = read_agent(path)
        except CribError as error:
            raise CribError(f"{error}. To resume, restore it or move it away") from error
        made_by = agent.training.get("recipe")
        if not isinstance(made_by, dict):
            raise CribError(f"{path} was not made by this run; move it away to resume")
        if difference := first_difference(recipe_of(made_by, {}).to_dict(), self._recipe.to_dict()):
            raise CribError(
                f"when {path} was trained, {difference} as {SETTINGS} has it; "
                "restore whichever of the two was changed"
            )
        self._check_steps(path, agent.training.get("steps"))
        return agent

    def _check_steps(self, path: Path, steps: object) -> None:
        if steps not in self._reached:
            raise CribError(
                f"{path} has an evaluation at {steps} steps, which {CHECKPOINT} does not account "
                "for; restore this run's own, latest files"
            )

    def _take_up(self, learner: Learner) -> None:
        agent = self._agent_of(learner)
        saved = self._agents.setdefault(learner.steps, agent).policy.tensors()
        # A scorer's first layer is worked out on export, and machines round it differently.
        if not all(
            name in saved and np.allclose(saved[name], tensor, atol=1e-4)
            for name, tensor in agent.policy.tensors().items()
        ):
            raise CribError(
                f"{self._path / CHECKPOINT} holds another network than the agent files beside it; "
                "restore this run's own"
            )

    def _refuse_losses(self, snapshots: list[Path]) -> None:
        needed = {path: self._ends[int(path.stem)] for path in snapshots}
        if self._recipe.keep == "best" and self._points:
            needed[self._path / BEST_AGENT] = best_of(self.curve).steps
        for path, steps in needed.items():
            if not path.exists() and steps not in self._agents:
                raise CribError(
                    f"{path}, the agent of {steps:,} steps, is missing; to resume, restore it "
                    f"or put a copy of {LAST_AGENT} in its place"
                )
