"""Draws the pictures in this folder: python docs/images/draw.py"""

import shutil
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image
from stable_baselines3 import PPO

import crib_agents
import crib_env
import crib_training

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

# The tutorial's learning curve, which takes about two minutes.
with tempfile.TemporaryDirectory() as folder:
    curve = crib_training.CurveCallback(every=20_000, games=2000, out=folder)
    PPO(crib_training.CribPolicy, gym.make("Cribbage-v0"), seed=0).learn(100_000, callback=curve)
    shutil.copy(Path(folder, "curve.png"), Path(__file__).parent)
