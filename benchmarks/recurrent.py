"""A GRU in batches, beside the same GRU one view at a time: python benchmarks/recurrent.py"""

import time
from typing import Any

import numpy as np
import torch
from torch import nn

import crib_agents
import crib_env

UNITS = 64
torch.manual_seed(0)
torch.set_num_threads(1)
torch.set_grad_enabled(False)
cell, head = nn.GRUCell(395, UNITS), nn.Linear(UNITS, 28)


def policy(observations: Any, masks: Any, states: Any) -> tuple[Any, Any]:
    states = cell(torch.as_tensor(observations), torch.as_tensor(states))
    return head(states), states


class OneViewAtATime:
    def __init__(self) -> None:
        self.state = torch.zeros(1, UNITS)

    def new_game(self) -> "OneViewAtATime":
        return OneViewAtATime()

    def act(self, view: Any, rng: Any) -> Any:
        scores, self.state = policy(crib_env.encode(view)[None], None, self.state)
        best = np.where(crib_env.action_mask(view), scores[0].numpy(), -np.inf).argmax()
        return crib_env.to_move(view, int(best))


def games_per_second(agent: Any, games: int) -> float:
    crib_agents.tournament([agent, "heuristic"], games=2)  # Loads the compiled code.
    started = time.process_time()
    crib_agents.tournament([agent, "heuristic"], games=games)
    return games / (time.process_time() - started)


batched = games_per_second(crib_agents.from_policy(policy, state=np.zeros(UNITS, "f4")), 20_000)
single = games_per_second(OneViewAtATime(), 400)
print(f"{batched:,.0f} games/s in batches, {batched / single:.0f}× the {single:,.0f} by new_game")
