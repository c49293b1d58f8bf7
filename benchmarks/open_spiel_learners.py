"""Our NFSP script beside OpenSpiel's, by exact exploitability on the deck 456.

Run `python benchmarks/open_spiel_learners.py`. Both get the same steps and network.

Magnetic mirror descent is not compared, since at equal temperatures the two solve different games.
OpenSpiel's weights each value by the reach of chance and the opponent, and counts the player's own
later entropy and divergence. Given both, our closed form makes its steps in Kuhn poker, as
tests/training/test_scripts.py checks.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel
import torch
from open_spiel.python import rl_agent_policy, rl_environment
from open_spiel.python.pytorch import nfsp as their_nfsp

import crib_agents
from crib_agents.benchmarking.task import Task
from crib_env.envs.openspiel import to_agent

sys.path.append(str(Path(__file__).parents[1] / "training" / "scripts"))
import nfsp

SEED, NFSP_STEPS = 100, 2**17
torch.set_num_threads(1)
game = pyspiel.load_game("crib_pegging", {"ranks": "456"})


def open_spiel_nfsp() -> Any:
    np.random.seed(SEED)
    env, steps = rl_environment.Environment(game, seed=SEED), 0
    size = env.observation_spec()["info_state"][0]
    rates = {"rl_learning_rate": 1e-3, "sl_learning_rate": 1e-3, "optimizer_str": "adam"}
    dqn = {"epsilon_start": 0.1, "epsilon_end": 0, "epsilon_decay_duration": NFSP_STEPS // 8}
    agents = [
        their_nfsp.NFSP(seat, size, 13, [nfsp.HIDDEN] * 2, nfsp.MEMORY, 0.25, **rates, **dqn)
        for seat in (0, 1)
    ]
    while steps < NFSP_STEPS:
        now = env.reset()
        while not now.last():
            seat = now.observations["current_player"]
            steps += len(now.observations["legal_actions"][seat]) > 1
            now = env.step([agents[seat].step(now).action])
        for agent in agents:
            agent.step(now)
    average = their_nfsp.MODE.AVERAGE_POLICY
    with agents[0].temp_mode_as(average), agents[1].temp_mode_as(average):
        policy = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), False)
        return to_agent(policy.to_tabular(), game)


def report(title: str, ours: Any, theirs: Any) -> None:
    figures = [crib_agents.exploitability(agent).value for agent in (ours, theirs)]
    print(f"{title}: ours {figures[0]:.3f}, OpenSpiel's {figures[1]:.3f}", flush=True)


ours = nfsp.learn(Task("456", SEED, NFSP_STEPS), SEED, anticipation=0.25, learning_rate=1e-3)
report("NFSP", ours, open_spiel_nfsp())
