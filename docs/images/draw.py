"""Draws the games' pictures in this folder: python docs/images/draw.py"""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import crib_agents
import crib_env

# The id, the seed and the number of moves. Baselines play, so the pictures never change.
PICTURES = {
    "cribbage": ("Cribbage-v0", 5, 27),
    "pegging": ("CribbagePegging-v0", 5, 2),
    "grid": ("CribbageGrid-v0", 5, 39),
    "patience": ("CribbageSolitaire-v0", 5, 5),
    "squares": ("CribbageSquares-v0", 5, 11),
}

for name, (env_id, seed, moves) in PICTURES.items():
    env, player = gym.make(env_id, render_mode="rgb_array"), crib_agents.load("greedy", env_id)
    env.reset(seed=seed)
    for _ in range(moves):
        view = env.unwrapped.view()
        env.step(crib_env.to_action(view, player.act(view, np.random.default_rng(0))))
    picture = Image.fromarray(env.render()).quantize(255, Image.Quantize.MAXCOVERAGE)
    picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
