"""A warm start: the policy imitates a teacher's moves while the critic learns their returns."""

from collections.abc import Callable

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from crib_env.engine import Episodes
from crib_env.players import Agent
from crib_training.recipes.recipe import PpoRecipe

_LEARNING_RATE = 3e-3


def imitate(
    model: MaskablePPO,
    agent: Agent,
    episodes: Episodes,
    recipe: PpoRecipe,
    keep_going: Callable[[int], bool],
) -> bool:
    """Train on the teacher's moves. Return False if `keep_going` stopped it early."""
    teacher = episodes.batch.seating.register(agent)
    observations = episodes.reset(recipe.seed)
    optimiser = torch.optim.Adam(model.policy.parameters(), _LEARNING_RATE, fused=True)
    for done in range(0, recipe.teacher_steps, recipe.n_envs):
        if not keep_going(done):
            return False
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - done / recipe.teacher_steps)
        actions = episodes.batch.actions_of(teacher, episodes.batch.rows)
        batch = (
            torch.as_tensor(a, device=model.device) for a in (observations, actions, episodes.masks)
        )
        seen, taught, masks = batch
        values, log_probs, _ = model.policy.evaluate_actions(seen, taught, masks.clone())
        observations, rewards, _ = episodes.step(actions)
        with torch.no_grad():
            ahead = model.policy.predict_values(torch.as_tensor(observations, device=model.device))
        returns = rewards + recipe.gamma * ahead.cpu().numpy()[:, 0] * ~episodes.ended
        errors = values[:, 0] - torch.as_tensor(returns, dtype=torch.float32, device=model.device)
        optimiser.zero_grad()
        torch.autograd.backward(recipe.vf_coef * errors.square().mean() - log_probs.mean())
        optimiser.step()
        episodes.restart(np.flatnonzero(episodes.ended), observations)
    return True
