"""The environment and the model that a recipe describes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO

from crib_env.checks import CribError, brief
from crib_env.engine import Episodes
from crib_training.learners.ppo.win_reward import WinShaping
from crib_training.learners.start_scores import typical_scores
from crib_training.recipes.recipe import PpoRecipe
from crib_training.sb3.policy import CribPolicy, recipe_arguments
from crib_training.sb3.vec_env import CribVecEnv


def make_episodes(recipe: PpoRecipe, snapshots: Sequence[Path] = ()) -> Episodes:
    """Create the batch of games that the learner trains on."""
    rules, arguments = recipe.rules, dict(recipe.env_args)
    if rules.seats > 1:
        arguments["opponent"] = [*recipe.opponent, *snapshots]
    seating = {name: getattr(recipe, name) for name in ("partner", "phase", "delegate")}
    arguments |= {name: value for name, value in seating.items() if value}
    if recipe.one_deal:
        arguments["episode"] = "deal"
    if recipe.credit == "mean":
        arguments["reward"] = "expected"
    if recipe.credit == "win":
        if rules.seats != 2 or not recipe.one_deal:
            raise CribError('credit = "win" is for two players, with one_deal = true; use "mean"')
        arguments["start_scores"] = typical_scores(rules.target)
    return (WinShaping if recipe.credit == "win" else Episodes)(
        recipe.env, recipe.n_envs, recipe.observation, "raise", recipe.skip_forced, **arguments
    )


def make_model(recipe: PpoRecipe, device: str) -> MaskablePPO:
    policy: Any = "MlpPolicy"
    layout: dict[str, Any] = {"net_arch": {"pi": list(recipe.hidden), "vf": list(recipe.critic)}}
    if recipe.network == "scorer" or recipe.init:
        with_scores = recipe.credit == "win" or not recipe.one_deal
        policy = CribPolicy
        layout = recipe_arguments(recipe.observation, with_scores, recipe.hidden, recipe.critic)
        if recipe.init:
            layout |= {"init": recipe.first_agent, "inputs": None}
    # It is given no seed, which it would set on the global generators.
    model = MaskablePPO(
        policy,
        CribVecEnv(make_episodes(recipe)),
        learning_rate=recipe.learning_rate,
        n_steps=recipe.n_steps,
        batch_size=min(recipe.batch_size, recipe.n_envs * recipe.n_steps),
        n_epochs=recipe.n_epochs,
        gamma=recipe.gamma,
        gae_lambda=recipe.gae_lambda,
        clip_range=recipe.clip_range,
        ent_coef=recipe.ent_coef,
        vf_coef=recipe.vf_coef,
        max_grad_norm=recipe.max_grad_norm,
        policy_kwargs=layout,
        device=_check_device(device),
    )
    if isinstance(model.policy, CribPolicy):
        model.policy.reader = replace(model.policy.reader, trusts_masks=True)
    return model


def _check_device(device: str) -> str:
    try:
        if device != "auto":
            torch.zeros(1, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise CribError(f"torch cannot use the device {brief(device)}; try cpu. {reason}") from None
    return device
