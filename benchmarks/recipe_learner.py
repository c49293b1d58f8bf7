"""Adapts the recipes to `crib_agents.benchmark`, which produces the reference results."""

from typing import Any

from stable_baselines3.common.logger import Logger

from crib_agents.benchmarking.task import Task
from crib_env.players.agent_file import NetworkAgent
from crib_training.recipes.recipe import load_recipe
from crib_training.runs.trainer import Trainer, limited_threads


def learn(task: Task, seed: int, recipe: str = "quick", curve_points: int = 4) -> NetworkAgent:
    """Train a recipe on raw observations, and charge the steps that it takes to the task."""
    settings: dict[str, Any] = {"env": task.env, "env_args": task.env_args, "observation": "raw"}
    settings |= {"seed": seed, "steps": task.budget, "evaluations": curve_points, "threads": 1}
    plan = load_recipe(recipe, settings)
    if plan.learner == "nash":
        task.declare("state()", "lookahead through the rules")
    elif plan.credit == "mean":
        task.declare('reward="expected"')
    helpers = {role: getattr(plan, role) for role in ("teacher", "delegate", "init")}
    task.declare(*(f'{role}="{spec}"' for role, spec in helpers.items() if spec))
    with limited_threads(1):
        learner = Trainer(plan, "cpu").learner
        learner.warm_start(lambda steps: True)
        for end in plan.checkpoints:
            if task.steps:
                task.report(learner.agent())
            learner.learn(end, [], Logger(None, []), lambda steps: True)
            task.spend(end - task.steps)
    return learner.agent()
