"""Step 1: tabular Q-learning in a small pegging game, beside the exact best margin."""

from collections import defaultdict

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

import crib_agents

EPISODES = 100_000
SEED = 0
RANKS = "456"  # A deck of twelve cards. "456T" has seven times as many positions.
OPPONENT = "heuristic"
EPSILON = 0.3  # The share of moves that explore.
DECAY = 0.8  # An action's nth update has the step size 1 / n**DECAY.

env = gym.make("crib_env:CribbagePegging-v0", ranks=RANKS, opponent=OPPONENT)
rng = np.random.default_rng(SEED)
# An observation holds all that the player has seen, so its bytes can be the table's key.
q_table: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(13))
updates: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(13))


def learn_from_one_deal() -> None:
    observation, info = env.reset()
    ended = False
    while not ended:
        state, legal = observation.tobytes(), np.flatnonzero(info["action_mask"])
        explores = rng.random() < EPSILON
        action = rng.choice(legal) if explores else legal[q_table[state][legal].argmax()]
        observation, reward, ended, _, info = env.step(action)
        target = float(reward)
        if not ended:
            target += q_table[observation.tobytes()][info["action_mask"] == 1].max()
        updates[state][action] += 1
        step_size = 1 / updates[state][action] ** DECAY
        q_table[state][action] += step_size * (target - q_table[state][action])


def q_values(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return np.array([q_table[observation.tobytes()] for observation in observations])


# The agent plays its best legal action. Its margin is worked out over every deal, with no sampling.
agent = crib_agents.from_policy(q_values, "CribbagePegging-v0", ranks=RANKS)
best = crib_agents.exploitability(OPPONENT, "CribbagePegging-v0", {"ranks": RANKS}).value

env.reset(seed=SEED)
deals, margins = np.linspace(0, EPISODES, 21, dtype=int), []
for more in np.diff(deals, prepend=0):
    for _ in range(more):
        learn_from_one_deal()
    margins.append(crib_agents.expected_margin(agent, OPPONENT))
print(f"Q-learning: {margins[-1]:+.3f} points a deal against {OPPONENT}. The best is {best:+.3f}.")

plt.plot(deals, margins, marker="o", markersize=3, label="Q-learning")
plt.axhline(best, color="dimgrey", linestyle="--", label="The exact best")
plt.xlabel("Deals played")
plt.ylabel(f"Margin against {OPPONENT}, in points a deal")
plt.legend()
plt.savefig("q_learning.png")
