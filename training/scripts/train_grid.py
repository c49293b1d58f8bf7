"""MaskablePPO on the grid solitaire's native batch. Run: python train_grid.py [STEPS]"""

import sys
from dataclasses import dataclass

from sb3_contrib import MaskablePPO

import crib_agents
import crib_training

GRID = "CribbageGrid-v0"


@dataclass
class Settings:
    steps: int = 3_000_000
    seed: int = 0
    n_envs: int = 256
    games: int = 1000


def main(settings: Settings) -> None:
    env = crib_training.make_vec_env(GRID, settings.n_envs, settings.seed, observation="features")
    # Large batches and few epochs: once the environment is this fast, updates are the cost.
    model = MaskablePPO(
        "MlpPolicy",
        env,
        lambda left: 2e-3 * left,
        n_steps=32,
        batch_size=2048,
        n_epochs=2,
        gamma=1.0,
        seed=settings.seed,
    )
    curve = crib_training.CurveCallback(every=500_000, games=settings.games)
    model.learn(settings.steps, callback=curve)
    for point in curve.curve:
        print(f"{point.steps:>10,} steps: {point.mean:.1f}")

    players = {"mine": crib_training.to_agent(model, env), "greedy": "greedy", "random": "random"}
    print(crib_agents.tournament(players, env=GRID, games=settings.games))


if __name__ == "__main__":
    main(Settings(int(sys.argv[1])) if sys.argv[1:] else Settings())
