"""Step 2: stock PPO with default settings, on a few worked-out numbers for each action."""

import gymnasium as gym
from stable_baselines3 import PPO

import crib_agents
import crib_training

STEPS = 20_000
SEED = 0
GAMES = 30_000

model = PPO(crib_training.CribPolicy, gym.make("crib_env:Cribbage-v0"), seed=SEED)
curve = crib_training.CurveCallback(4096, GAMES // 20, "expert", out=f"runs/ten_lines/seed-{SEED}")
model.learn(STEPS, curve)

print(crib_agents.tournament({"mine": model, "expert": "expert"}, games=GAMES))
