"""A training run's outputs: its learning curve, its agent files and its self-play opponents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.curves.curve import CURVE, PICTURE, Point, best_of, read_curve
from crib_agents.curves.evaluation import Evaluation
from crib_env import __version__
from crib_env.checks import CribError
from crib_env.players.agent_file import BEST_AGENT, NetworkAgent, read_agent
from crib_env.storage.folder import first_difference
from crib_training.learners.interface import Learner
from crib_training.recipes.recipe import recipe_of
from crib_training.runs.run_folder import CHECKPOINT, LAST_AGENT, SETTINGS, SNAPSHOTS, RunFolder


class History:
    """Updates a run folder's learning curve and agent files as its learner trains.

    On a resume, it recreates any missing file that it can reproduce exactly. If a file is
    inconsistent with the checkpoint, it raises an error before writing anything.
    """

    def __init__(self, folder: RunFolder, evaluation: Evaluation, learner: Learner) -> None:
        self._path, self._recipe, self._evaluation = folder.path, folder.recipe, evaluation
        self._snapshot_steps, ends = folder.snapshot_steps, [0, *self._recipe.checkpoints]
        # Allow one evaluation beyond the checkpoint, as release 0.1.0 may have saved one.
        reached = ends[: sum(end <= learner.steps for end in ends) + 1]
        path = self._path / CURVE
        curve = read_curve(path, evaluation.measure) if path.exists() else []
        self._points = {_check_steps(path, point.steps, reached): point for point in curve}
        own = (path for path in (self._path / BEST_AGENT, self._path / LAST_AGENT) if path.exists())
        found = {path: self._read_agent(path, reached) for path in own}
        self._digests = {path.name: agent.digest for path, agent in found.items()}
        self._agents = {agent.training["steps"]: agent for agent in found.values()}
        if learner.steps in ends:
            self._match_checkpoint(learner)
        self._refuse_losses(learner, reached)
        self.take_snapshot(learner)

    @property
    def curve(self) -> list[Point]:
        return [self._points[steps] for steps in sorted(self._points)]

    @property
    def kept(self) -> Point | None:
        """The evaluation of the agent that the run keeps as its result: the best, or the last."""
        points = [self._points[steps] for steps in sorted(self._agents)]
        return (best_of(points) if self._recipe.keep == "best" else points[-1]) if points else None

    def snapshots(self, steps: int) -> list[Path]:
        """Return the paths of the past checkpoints that are self-play opponents at this step."""
        taken = sum(at <= steps for at in self._snapshot_steps)
        numbers = range(max(taken - self._recipe.snapshots, 0), taken)
        return [self._path / SNAPSHOTS / f"{number}.safetensors" for number in numbers]

    def take_snapshot(self, learner: Learner) -> None:
        """Save a copy of the learner as a self-play opponent, if one is due at this step."""
        if learner.steps in self._snapshot_steps:
            (path := self.snapshots(learner.steps)[-1]).parent.mkdir(exist_ok=True)
            if not path.exists():
                self._agent_of(learner).save(path)

    def add(self, learner: Learner) -> Point:
        self._agents[learner.steps] = self._agent_of(learner)
        self._points.pop(learner.steps, None)
        return self.evaluate()[0]

    def _agent_of(self, learner: Learner) -> NetworkAgent:
        agent, recipe = learner.agent(), self._recipe
        made = {"steps": learner.steps, "seed": recipe.seed, "crib_env": __version__}
        return replace(agent, training=agent.training | made | {"recipe": recipe.to_dict()})

    def evaluate(self) -> list[Point]:
        """Evaluate agents not yet on the learning curve, save the files, and return the results."""
        unmeasured = sorted(self._agents.keys() - self._points.keys())
        self._points |= {at: self._evaluation(self._agents[at], at) for at in unmeasured}
        if kept := self.kept:
            self._agents = {steps: self._agents[steps] for steps in (kept.steps, max(self._agents))}
            for name, steps in (LAST_AGENT, max(self._agents)), (BEST_AGENT, kept.steps):
                if self._digests.get(name) != (agent := self._agents[steps]).digest:
                    agent.save(self._path / name)
                    self._digests[name] = agent.digest
            if unmeasured or not (self._path / PICTURE).exists():
                self._evaluation.write(self._path, self.curve)
        return [self._points[steps] for steps in unmeasured]

    def _read_agent(self, path: Path, allowed_steps: list[int]) -> NetworkAgent:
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
        _check_steps(path, agent.training.get("steps"), allowed_steps)
        return agent

    def _match_checkpoint(self, learner: Learner) -> None:
        """Check that the restored learner matches any agent file saved at the same step."""
        agent = self._agent_of(learner)
        saved = self._agents.setdefault(learner.steps, agent).policy.tensors()
        # Allow for rounding, since some weights are multiplied together when an agent is saved.
        ours = agent.policy.tensors()
        if not all(n in saved and np.allclose(saved[n], ours[n], atol=1e-4) for n in ours):
            raise CribError(
                f"{self._path / CHECKPOINT} holds another network than the agent files beside it; "
                "restore this run's own"
            )

    def _refuse_losses(self, learner: Learner, reached: list[int]) -> None:
        """Refuse to resume if a needed agent file is missing and cannot be recreated."""
        missing = {}
        if self._recipe.keep == "best" and self._points:
            best, steps = self._path / BEST_AGENT, best_of(self.curve).steps
            missing = {} if best.exists() or steps in self._agents else {best: steps}
        for path in self.snapshots(learner.steps) if learner.steps < self._recipe.steps else ():
            if path.exists():
                self._read_agent(path, [*self._snapshot_steps, *reached])
            elif (steps := self._snapshot_steps[int(path.stem)]) != learner.steps:
                missing[path] = steps
        for path, steps in missing.items():
            raise CribError(
                f"{path}, the agent of {steps:,} steps, is missing; to resume, restore it "
                f"or put a copy of {LAST_AGENT} in its place"
            )


def _check_steps(path: Path, steps: Any, allowed: list[int]) -> int:
    if steps not in allowed:
        raise CribError(
            f"{path} has an evaluation at {steps} steps, which {CHECKPOINT} does not account for; "
            "restore this run's own, latest files"
        )
    return steps
