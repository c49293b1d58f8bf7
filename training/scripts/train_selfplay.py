"""Self-play against a pool of frozen snapshots. Run: python train_selfplay.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

import crib_agents
import crib_training
from crib_agents.tournaments import Result


def main(
    steps: int = 1_000_000, seed: int = 0, generations: int = 6, pool: int = 3, games: int = 2000
) -> Result:
    env = crib_training.make_vec_env("CribbageEasy-v0", 256, seed, opponent="greedy")
    model = MaskablePPO(
        "MlpPolicy", env, 1e-3, n_steps=32, batch_size=2048, n_epochs=2, gamma=1.0, seed=seed
    )
    snapshots = []
    for _ in range(generations):
        model.learn(steps // generations, reset_num_timesteps=False)
        snapshots.append(crib_training.to_agent(model))
        # Each new game draws its opponent at random from this list.
        env.set_opponent(["greedy", *snapshots[-pool:]])

    players = {"mine": snapshots[-1], "first": snapshots[0], "heuristic": "heuristic"}
    return crib_agents.tournament(players, games=games)


if __name__ == "__main__":
    print(main(int(sys.argv[1])) if sys.argv[1:] else main())
