"""Stock PPO with CribPolicy, then a tournament. Run: python train_ppo.py [STEPS]"""

import sys
from dataclasses import dataclass

import gymnasium as gym
from stable_baselines3 import PPO

import crib_agents
import crib_training
from crib_agents.tournaments import Result


@dataclass
class Settings:
    steps: int = 100_000
    seed: int = 0
    games: int = 2000


def main(settings: Settings) -> Result:
    env = gym.make("crib_env:Cribbage-v0")
    model = PPO(crib_training.CribPolicy, env, seed=settings.seed).learn(settings.steps)  # type: ignore[arg-type]
    players = {"mine": model, "greedy": "greedy", "heuristic": "heuristic", "expert": "expert"}
    return crib_agents.tournament(players, games=settings.games, gauntlet=True)


if __name__ == "__main__":
    print(main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings()))
