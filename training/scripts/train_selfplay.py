"""Self-play against a pool of frozen snapshots. Run: python train_selfplay.py [STEPS]"""

import sys
from dataclasses import dataclass

from sb3_contrib import MaskablePPO

import crib_agents
import crib_training


@dataclass
class Settings:
    steps: int = 3_000_000
    seed: int = 0
    generations: int = 6
    pool: int = 3
    games: int = 2000


def main(settings: Settings) -> None:
    env = crib_training.make_vec_env(
        "Cribbage-v0", 256, settings.seed, observation="features", episode="deal", opponent="greedy"
    )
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
        snapshots.append(crib_training.to_agent(model, env))
        # Each game draws one of these, and each answers for all its games at once.
        env.set_opponent(["greedy", *snapshots[-settings.pool :]])

    players = {"mine": snapshots[-1], "first": snapshots[0], "heuristic": "heuristic"}
    print(crib_agents.tournament(players, games=settings.games))


if __name__ == "__main__":
    main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings())
