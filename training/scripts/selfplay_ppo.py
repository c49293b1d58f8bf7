"""Self-play PPO with a plain MLP, in one file, to copy and change.

    crib benchmark selfplay_ppo:learn --task A569K      # in this folder: five seeds, and a plot
    python selfplay_ppo.py                              # one seed, and its exploitability

One network plays both seats. Two things set it apart from single-agent PPO: each seat has its own
returns, and the entropy coefficient starts far above the usual 0.01. That coefficient is measured
in cribbage points, since the advantages are not normalised.
"""

import argparse
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import crib_agents
from crib_agents.benchmarking.task import BUDGET, TASKS, Task

N_ENVS, HIDDEN, MINIBATCHES, GAE_LAMBDA = 1024, 128, 8, 0.9


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    sizes = (inputs, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, outputs)
    first, second, last = layers = [nn.Linear(*size) for size in sizes]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, 0.01 if layer is last else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)


def log_policy(policy: nn.Module, observations: Tensor, masks: Tensor) -> Tensor:
    return policy(observations).masked_fill(~masks, -1e4).log_softmax(dim=1)


@torch.no_grad()
def roll_out(task: Any, envs: Any, policy: nn.Module, critic: nn.Module) -> list[Tensor]:
    """Play one episode in each environment. Return [] if the budget of steps runs out first."""
    observations, infos = envs.reset()
    rows, turns = np.arange(N_ENVS), []
    while len(rows):
        if task.steps + len(rows) > task.budget:
            return []
        seen, masks = torch.from_numpy(observations), torch.from_numpy(infos["action_mask"]).bool()
        logs, seats = log_policy(policy, seen, masks), infos["to_move"]
        chosen = torch.multinomial(logs.exp(), 1)
        observations, _, ended, _, infos = envs.step(chosen[:, 0].numpy(), env_id=rows)
        decisions = seen, masks, chosen, logs
        turns.append((rows, seats, infos["rewards"], critic(seen)[:, 0].numpy(), decisions))
        rows, observations = rows[~ended], observations[~ended]
        infos = {name: infos[name][~ended] for name in ("action_mask", "to_move")}
    # Compute λ-returns per player: sum its rewards up to its next decision, and bootstrap there.
    to_come, rollout = np.zeros((N_ENVS, 2), np.float32), []
    for rows, seats, rewards, values, decisions in reversed(turns):
        to_come[rows] += rewards
        returns = to_come[rows, seats]
        to_come[rows, seats] = values + GAE_LAMBDA * (returns - values)
        rollout.append((*decisions, torch.from_numpy(returns), torch.from_numpy(returns - values)))
    return [torch.cat(column) for column in zip(*rollout, strict=True)]


def learn(
    task: Any,
    seed: int,
    first_entropy: float = 0.5,
    last_entropy: float = 0.15,
    clip: float = 0.2,
    learning_rate: float = 3e-3,
    epochs: int = 3,
    curve_points: int = 4,
) -> Any:
    torch.manual_seed(seed)
    shaping = {"episode": "deal", "reward": "expected"} if task.env == "Cribbage-v0" else {}
    envs = task.make_vec(N_ENVS, opponent="self", skip_forced=True, **shaping)
    inputs, actions = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
    policy, critic = mlp(inputs, actions), mlp(inputs, 1)
    parameters = [*policy.parameters(), *critic.parameters()]
    optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)

    def agent() -> Any:
        return crib_agents.from_torch(policy, task.env, sample=True, **task.env_args)

    while rollout := roll_out(task, envs, policy, critic):
        done = task.steps / task.budget
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - done)
        entropy_weight = first_entropy ** (1 - done) * last_entropy**done
        for _ in range(epochs):
            for rows in torch.randperm(len(rollout[0])).chunk(MINIBATCHES):
                seen, masks, chosen, last_logs, returns, advantages = (c[rows] for c in rollout)
                logs = log_policy(policy, seen, masks)
                ratios = (logs - last_logs).gather(1, chosen)[:, 0].exp()
                clipped = ratios.clamp(1 - clip, 1 + clip)
                gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
                entropy = -(logs.clamp(min=-30).exp() * logs.clamp(min=-30)).sum(dim=1).mean()
                value_loss = (critic(seen)[:, 0] - returns).square().mean()
                loss = 0.25 * value_loss - gain - entropy_weight * entropy
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.step()
        if done * curve_points >= len(task.curve) + 1:
            task.report(agent())
    return agent()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train one seed of self-play PPO.")
    parser.add_argument("--task", choices=TASKS, default="A569K")
    parser.add_argument("--steps", type=int, default=BUDGET)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="where to save the agent file")
    options = parser.parse_args()
    task = Task(options.task, options.seed, options.steps)
    task.report(trained := learn(task, options.seed))
    for point in task.curve:
        print(f"{point.steps:>12,} steps: {point.measure} {point}")
    if options.out:
        trained.save(options.out)
