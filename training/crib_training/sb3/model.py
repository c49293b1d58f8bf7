"""The environment and the model that a recipe describes."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO

from crib_env.checks import CribError, brief
from crib_env.engine import Episodes
from crib_training.recipes.recipe import Recipe
from crib_training.sb3.policy import ScorerPolicy
from crib_training.sb3.vec_env import CribVecEnv
from crib_training.shaping.deals import DealShaping, typical_scores
from crib_training.shaping.lines import LineShaping
from crib_training.shaping.wrappers import SkipForced


def make_episodes(recipe: Recipe) -> Any:
    """The batch that the learner plays, wrapped as the recipe says."""
    rules, arguments = recipe.rules, dict(recipe.env_args)
    if rules.seats > 1:
        arguments["opponent"] = recipe.opponent
    if recipe.one_deal:
        arguments["episode"] = "deal"
    if recipe.credit == "win":
        if rules.seats != 2:
            raise CribError('credit = "win" is for two players; use "mean"')
        arguments["start_scores"] = typical_scores(rules.target)
    episodes: Any = Episodes(recipe.env, recipe.n_envs, recipe.observation, "raise", **arguments)
    if recipe.credit != "points":
        episodes = _shaped(episodes, recipe)
    return SkipForced(episodes) if recipe.skip_forced else episodes


def _shaped(episodes: Episodes, recipe: Recipe) -> DealShaping | LineShaping:
    if recipe.one_deal:
        return DealShaping(episodes, to_win=recipe.credit == "win")
    if "lines" in episodes.rules.core.STATE.names:
        return LineShaping(episodes)
    raise CribError(
        f'credit = "{recipe.credit}" needs one_deal = true, the grid or Squares; use "points"'
    )


def make_model(recipe: Recipe, device: str) -> MaskablePPO:
    policy: Any = "MlpPolicy"
    layout: dict[str, Any] = {"net_arch": {"pi": list(recipe.hidden), "vf": list(recipe.critic)}}
    if recipe.network == "scorer":
        policy = ScorerPolicy
        layout = {
            name: getattr(recipe, name)
            for name in ("env", "env_args", "observation", "hidden", "critic")
        }
        layout["with_scores"] = recipe.credit == "win" or not recipe.one_deal
    return MaskablePPO(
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
        seed=recipe.seed,
        device=_check_device(device),
    )


def _check_device(device: str) -> str:
    try:
        if device != "auto":
            torch.zeros(1, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise CribError(f"torch cannot use the device {brief(device)}; try cpu. {reason}") from None
    return device
