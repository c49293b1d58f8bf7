"""Neural fictitious self-play (Heinrich and Silver, 2016), in one file, to copy and change.

    crib benchmark nfsp:learn --task A569K      # in this folder

A Q-network learns a best response by DQN. A second network learns to imitate all the best responses
so far, from a reservoir sample of their moves; that average policy is the result. In each episode,
a seat plays the best response with probability `anticipation`, and otherwise the average policy.
One pair of networks serves both seats.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import crib_agents

N_ENVS, HIDDEN, BATCH, MEMORY = 256, 128, 256, 200_000


class Memory:
    """A replay buffer of the latest rows, or a reservoir: a uniform sample of all rows so far."""

    def __init__(self, rng: np.random.Generator, is_reservoir: bool) -> None:
        self.rng, self.is_reservoir, self.added = rng, is_reservoir, 0
        self.columns: list[Any] = []

    def add(self, *columns: Any) -> None:
        self.columns = self.columns or [np.zeros((MEMORY, *c.shape[1:]), c.dtype) for c in columns]
        places = numbers = self.added + np.arange(len(columns[0]))
        if self.is_reservoir:
            places = np.where(numbers < MEMORY, numbers, self.rng.integers(numbers + 1))
        kept = (places < MEMORY) | (not self.is_reservoir)
        for stored, column in zip(self.columns, columns, strict=True):
            stored[places[kept] % MEMORY] = column[kept]
        self.added += len(numbers)

    def sample(self) -> list[Tensor]:
        rows = self.rng.integers(min(self.added, MEMORY), size=BATCH)
        return [torch.from_numpy(column[rows]) for column in self.columns]


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(HIDDEN, outputs))


def masked(network: nn.Module, observations: Any, masks: Any) -> Tensor:
    return network(torch.as_tensor(observations)).masked_fill(~torch.as_tensor(masks), -1e4)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def learn(
    task: Any,
    seed: int,
    anticipation: float = 0.4,
    learning_rate: float = 3e-3,
    first_epsilon: float = 0.1,
    target_every: int = 50,
    curve_points: int = 4,
) -> Any:
    torch.manual_seed(seed)
    rng, rows = np.random.default_rng(seed), np.arange(N_ENVS)
    shaping = {"episode": "deal", "reward": "expected"} if task.env == "Cribbage-v0" else {}
    envs = task.make_vec(
        N_ENVS, opponent="self", skip_forced=True, autoreset_mode="same_step", **shaping
    )
    observations, infos = envs.reset()
    sizes = observations.shape[1], int(envs.single_action_space.n)
    q_network, average = mlp(*sizes), mlp(*sizes)
    q_optimiser, average_optimiser = (
        torch.optim.Adam(each.parameters(), learning_rate, fused=True)
        for each in (q_network, average)
    )
    replay, reservoir = Memory(rng, is_reservoir=False), Memory(rng, is_reservoir=True)
    responds = rng.random((N_ENVS, 2)) < anticipation
    # A transition runs from a player's decision to its next one. Action -1 means none is pending.
    last_seen = np.zeros((N_ENVS, 2, sizes[0]), np.float32)
    last_action, earned = np.full((N_ENVS, 2), -1), np.zeros((N_ENVS, 2), np.float32)

    def remember(games: Any, seats: Any, seen: Any, masks: Any) -> None:
        made = last_action[games, seats] >= 0
        at = games[made], seats[made]
        replay.add(last_seen[at], last_action[at], earned[at], seen[made], masks[made])
        last_action[games, seats], earned[games, seats] = -1, 0

    def agent() -> Any:
        return crib_agents.from_torch(average, task.env, sample=True, **task.env_args)

    updates, target = 0, copy.deepcopy(q_network)
    while task.steps + N_ENVS <= task.budget:
        done = task.steps / task.budget
        masks, seats = infos["action_mask"] == 1, infos["to_move"]
        remember(rows, seats, observations, masks)
        with torch.no_grad():
            best = masked(q_network, observations, masks).argmax(dim=1).numpy()
            usual = masked(average, observations, masks).softmax(dim=1).multinomial(1)[:, 0].numpy()
        explores = rng.random(N_ENVS) < first_epsilon * (1 - done)
        best = np.where(explores, (rng.random(masks.shape) * masks).argmax(axis=1), best)
        actions = np.where(responding := responds[rows, seats], best, usual)
        reservoir.add(observations[responding], masks[responding], actions[responding])
        last_seen[rows, seats], last_action[rows, seats] = observations, actions
        observations, _, ended, _, infos = envs.step(actions)
        earned += infos["rewards"]
        for seat in (0, 1):  # Store final transitions. An all-False mask marks a terminal state.
            over = rows[ended]
            remember(over, np.full(len(over), seat), observations[over], masks[over] & False)
        responds[ended] = rng.random((ended.sum(), 2)) < anticipation
        if min(replay.added, reservoir.added) >= BATCH:
            seen, taken, rewards, next_seen, next_masks = replay.sample()
            with torch.no_grad():
                ahead = masked(target, next_seen, next_masks).amax(dim=1) * next_masks.any(dim=1)
            values = q_network(seen).gather(1, taken[:, None])[:, 0]
            descend(q_optimiser, (values - rewards - ahead).square().mean())
            seen, legal, taken = reservoir.sample()
            average_optimiser.param_groups[0]["lr"] = 3 * learning_rate * (1 - done)
            descend(
                average_optimiser, nn.functional.cross_entropy(masked(average, seen, legal), taken)
            )
            if (updates := updates + 1) % target_every == 0:
                target.load_state_dict(q_network.state_dict())
        if done * curve_points >= len(task.curve) + 1:
            task.report(agent())
    return agent()
