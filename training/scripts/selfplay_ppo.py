"""Self-play PPO with a plain MLP, in one file, to copy and change.

    python selfplay_ppo.py                              # pegging with five ranks
    python selfplay_ppo.py --ranks A23456789TJQK        # the full deck
    python selfplay_ppo.py --env Cribbage-v0            # single deals of the whole game

One network plays both seats. It prints the policy's exact exploitability, in points a deal: what
a best response would gain from it, which is 0 at an equilibrium. Two things set it apart from PPO
for one player: returns are kept by seat, and the entropy bonus starts far above the usual 0.01.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

import crib_agents
import crib_env  # noqa: F401  Registers the ids.

PEGGING = "CribbagePegging-v0"


@dataclass
class Settings:
    env: str = PEGGING
    ranks: str = "A569K"
    steps: int = 1_000_000
    """Decisions, by both seats together. Forced moves are not counted."""
    seed: int = 0
    n_envs: int = 1024
    """Deals in a rollout."""
    hidden: int = 128
    learning_rate: float = 3e-3
    """Falls linearly to 0."""
    gae_lambda: float = 0.9
    epochs: int = 1
    minibatches: int = 8
    clip: float = 0.2
    first_entropy: float = 0.5
    last_entropy: float = 0.05
    """The weight falls geometrically. It is in points, as advantages are not normalised."""
    max_grad_norm: float = 1.0
    reports: int = 5
    """How often `main` measures. With all 13 ranks each time takes about half a minute."""
    games: int = 10_000
    """In the closing tournament."""
    out: str = ""
    """Where to save the agent file, if anywhere."""

    @property
    def env_args(self) -> dict[str, Any]:
        return {"ranks": self.ranks} if self.env == PEGGING else {}


def mlp(inputs: int, hidden: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = [nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)]
    for layer, gain in zip(layers, (2**0.5, 2**0.5, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def log_chances(policy: nn.Module, observations: Tensor, masks: Tensor) -> Tensor:
    return policy(observations).masked_fill(~masks, -1e4).log_softmax(dim=1)


@torch.no_grad()
def roll_out(envs: Any, policy: nn.Module, critic: nn.Module, gae_lambda: float) -> list[Tensor]:
    """Play one episode in every row. A row that ends early plays on, and is not looked at."""
    observations, infos = envs.reset()
    live, turns = np.arange(envs.num_envs), []
    while len(live):
        seen = torch.from_numpy(observations[live])
        masks = torch.from_numpy(infos["action_mask"][live]).bool()
        logs = log_chances(policy, seen, masks)
        chosen = torch.multinomial(logs.exp(), 1)
        seats, actions = infos["to_move"][live], infos["action_mask"].argmax(axis=1)
        actions[live] = chosen[:, 0].numpy()
        observations, _, ended, _, infos = envs.step(actions)
        decisions = seen, masks, chosen, logs.gather(1, chosen)[:, 0]
        turns.append((live, seats, infos["rewards"][live], critic(seen)[:, 0].numpy(), decisions))
        live = live[~ended[live]]

    # A seat's λ-return takes in all that it earns up to its own next decision.
    to_come, rollout = np.zeros((envs.num_envs, 2), np.float32), []
    for rows, seats, rewards, values, decisions in reversed(turns):
        to_come[rows] += rewards
        returns = to_come[rows, seats]
        to_come[rows, seats] = values + gae_lambda * (returns - values)
        rollout.append((*decisions, torch.from_numpy(returns), torch.from_numpy(returns - values)))
    return [torch.cat(column) for column in zip(*rollout, strict=True)]


def train(settings: Settings, report: Callable[[int, Any], None]) -> Any:
    """Returns the final agent. `report` is given the steps and the agent at even intervals."""
    torch.manual_seed(settings.seed)
    shaping: dict[str, Any] = (
        {} if settings.env == PEGGING else {"episode": "deal", "reward": "expected"}
    )
    envs: Any = gym.make_vec(
        settings.env,
        settings.n_envs,
        opponent="self",
        skip_forced=True,
        **settings.env_args | shaping,
    )
    envs.reset(seed=settings.seed)
    inputs, actions = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
    policy = mlp(inputs, settings.hidden, actions, last_gain=0.01)
    critic = mlp(inputs, settings.hidden, 1, last_gain=1.0)
    parameters = [*policy.parameters(), *critic.parameters()]
    optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)

    def agent() -> Any:
        return crib_agents.from_torch(policy, settings.env, sample=True, **settings.env_args)

    steps = reports = 0
    while steps < settings.steps:
        done = steps / settings.steps
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - done)
        entropy_weight = settings.first_entropy ** (1 - done) * settings.last_entropy**done
        rollout = roll_out(envs, policy, critic, settings.gae_lambda)
        size = len(rollout[0])
        for _ in range(settings.epochs):
            for rows in torch.randperm(size).chunk(settings.minibatches):
                seen, masks, chosen, old_logs, returns, advantages = (c[rows] for c in rollout)
                logs = log_chances(policy, seen, masks)
                ratios = (logs.gather(1, chosen)[:, 0] - old_logs).exp()
                clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
                gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
                entropy = -(logs.clamp(min=-30).exp() * logs.clamp(min=-30)).sum(dim=1).mean()
                value_loss = (critic(seen)[:, 0] - returns).square().mean()
                optimiser.zero_grad()
                torch.autograd.backward(0.25 * value_loss - gain - entropy_weight * entropy)
                nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm)
                optimiser.step()
        steps += size
        while reports < min(steps, settings.steps) * settings.reports // settings.steps:
            reports += 1
            report(settings.steps * reports // settings.reports, agent())
    return agent()


def main(settings: Settings) -> None:
    game: dict[str, Any] = {"env": settings.env, "env_args": settings.env_args}

    def report(steps: int, agent: Any) -> None:
        value = crib_agents.exploitability(agent, **game).value
        print(f"{steps:>12,} steps: exploitability {value:.4f}", flush=True)

    agent = train(settings, report)
    if settings.out:
        agent.save(settings.out)
    players = {"mine": agent, "heuristic": "heuristic", "expert": "expert"}
    print(crib_agents.tournament(players, games=settings.games, **game))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for field in fields(Settings):
        flag = f"--{field.name.replace('_', '-')}"
        parser.add_argument(
            flag, type=type(field.default), default=field.default, help="%(default)s"
        )
    main(Settings(**vars(parser.parse_args())))
