"""MaskablePPO on plain `gym.make`, then a tournament. Run: python train_ppo.py [STEPS]"""

import sys
from dataclasses import dataclass

import gymnasium as gym
from sb3_contrib import MaskablePPO

import crib_agents
import crib_training


@dataclass
class Settings:
    steps: int = 100_000
    seed: int = 0
    observation: str = "features"  # "raw" is the cards alone, and much harder.
    games: int = 2000


def main(settings: Settings) -> None:
    env = gym.make("crib_env:Cribbage-v0", observation=settings.observation, opponent="heuristic")
    model = MaskablePPO(
        "MlpPolicy", env, seed=settings.seed, verbose=1
    )  # It finds the masks itself.
    model.learn(settings.steps)

    agent = crib_training.to_agent(model, env)  # Runs in NumPy; agent.save(path) keeps it.
    players = {"mine": agent, "greedy": "greedy", "random": "random"}
    print(crib_agents.tournament(players, games=settings.games))


if __name__ == "__main__":
    main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings())
