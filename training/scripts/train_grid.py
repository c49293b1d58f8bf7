"""A plain MLP in the grid solitaire, with its curve. Run: python train_grid.py [STEPS]"""

import sys
from dataclasses import dataclass

import gymnasium as gym
from sb3_contrib import MaskablePPO

import crib_agents
import crib_training
from crib_agents.tournaments import Result


@dataclass
class Settings:
    steps: int = 100_000
    seed: int = 0
    games: int = 2000


def main(settings: Settings) -> Result:
    model = MaskablePPO("MlpPolicy", gym.make("crib_env:CribbageGridEasy-v0"), seed=settings.seed)
    callback = crib_training.CurveCallback(every=20_000, games=settings.games)
    model.learn(settings.steps, callback)
    for point in callback.curve:
        print(f"{point.steps:>10,} steps: {point.mean:.1f}")
    players = {"mine": model, "greedy": "greedy", "random": "random"}
    return crib_agents.tournament(players, games=settings.games)


if __name__ == "__main__":
    print(main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings()))
