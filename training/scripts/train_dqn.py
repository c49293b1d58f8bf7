"""A learner that knows no masks. Run: python train_dqn.py [STEPS]"""

import sys
from dataclasses import dataclass

import gymnasium as gym
from stable_baselines3 import DQN

import crib_agents
import crib_training


@dataclass
class Settings:
    steps: int = 200_000
    seed: int = 0
    games: int = 2000


def main(settings: Settings) -> None:
    # Most of DQN's actions are illegal, and by default the first would forfeit the game.
    env = gym.make(
        "crib_env:Cribbage-v0", observation="features", episode="deal", illegal_action="substitute"
    )
    model = DQN("MlpPolicy", env, buffer_size=100_000, gamma=1.0, seed=settings.seed)
    model.learn(settings.steps)

    agent = crib_training.to_agent(model, env)  # As an agent it takes its best legal action.
    print(crib_agents.tournament({"mine": agent, "random": "random"}, games=settings.games))


if __name__ == "__main__":
    main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings())
