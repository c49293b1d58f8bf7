"""Self-play against a pool of frozen snapshots. Run: python train_selfplay.py [STEPS]"""

import sys
from dataclasses import dataclass

from sb3_contrib import MaskablePPO

import crib_agents
import crib_training
from crib_agents.tournaments import Result


@dataclass
class Settings:
    steps: int = 1_000_000
    seed: int = 0
    generations: int = 6
    pool: int = 3
    games: int = 2000


def main(settings: Settings) -> Result:
    env = crib_training.make_vec_env("CribbageEasy-v0", 256, settings.seed, opponent="greedy")
    model = MaskablePPO(
        "MlpPolicy",
        env,
        1e-3,
        n_steps=32,
        batch_size=2048,
        n_epochs=2,
        gamma=1.0,
        seed=settings.seed,
    )
    snapshots = []
    for _ in range(settings.generations):
        model.learn(settings.steps // settings.generations, reset_num_timesteps=False)
        snapshots.append(crib_training.to_agent(model))
        # Each game draws one of these, and each answers for all its games at once.
        env.set_opponent(["greedy", *snapshots[-settings.pool :]])

    players = {"mine": snapshots[-1], "first": snapshots[0], "heuristic": "heuristic"}
    return crib_agents.tournament(players, games=settings.games)


if __name__ == "__main__":
    print(main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings()))
