"""Step 4: the cards, and some numbers of your own for each action."""

from itertools import combinations, combinations_with_replacement

import numpy as np
from stable_baselines3 import PPO

import crib_agents
import crib_training
from crib_env import decode, score_hand

STEPS = 4_000_000
SEED = 0
GAMES = 30_000

# The places in the sorted hand that each of the 15 discards keeps.
KEPT = [[place for place in range(6) if place not in two] for two in combinations(range(6), 2)]
PIPS = np.minimum(np.arange(1, 14), 10)
# What any four sorted ranks score with no starter, and in four different suits.
HAND_POINTS = np.zeros((13, 13, 13, 13))
for ranks in combinations_with_replacement(range(13), 4):
    hand = ["A23456789TJQK"[rank] + suit for rank, suit in zip(ranks, "CDHS", strict=True)]
    HAND_POINTS[ranks] = score_hand(hand, None).total


def points_made(observations):
    """Return [rows, 28 actions, 1]: the points that a discard keeps, or that a card pegs."""
    parts = decode(observations)
    ranks = parts["hand"][:, :, :13].argmax(axis=2)
    kept = HAND_POINTS[tuple(ranks[:, KEPT].T)].T
    count = parts["count"].argmax(axis=1)[:, None] + PIPS
    last_card = parts["plays"][:, 0]
    makes_a_pair = last_card[:, :13] * last_card[:, -1:]  # The last entry: it is in this count.
    pegged = 2 * (count == 15) + 2 * (count == 31) + 2 * makes_a_pair
    return np.hstack([kept, pegged])[:, :, None] / 2


games = crib_training.make_vec_env(
    "Cribbage-v0", 1000, opponent="expert", episode="deal", reward="expected", skip_forced=True
)
model = PPO(
    crib_training.CribPolicy,
    games,
    learning_rate=lambda share_left: 1e-2 * share_left,
    n_steps=16,
    batch_size=2000,
    n_epochs=1,
    gamma=1.0,
    gae_lambda=0.5,
    ent_coef=0.06,
    policy_kwargs={
        "inputs": "cards",
        "features": points_made,
        "optimizer_class": crib_training.Soap,
    },
    seed=SEED,
)
curve = crib_training.CurveCallback(
    STEPS // 8, GAMES // 10, "expert", out=f"runs/own_feature/seed-{SEED}"
)
model.learn(STEPS, curve)

print(crib_agents.tournament({"mine": model, "expert": "expert"}, games=GAMES))
