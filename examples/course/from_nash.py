"""Step 4: go on from the strongest shipped network, and learn one opponent's habits."""

from stable_baselines3 import PPO

import crib_agents
import crib_training

STEPS = 7_000_000
SEED = 0
GAMES = 30_000

games = crib_training.make_vec_env(
    "Cribbage-v0", 1000, opponent="heuristic", episode="deal", reward="expected", skip_forced=True
)
model = PPO(
    crib_training.CribPolicy,
    games,
    learning_rate=lambda share_left: 1e-2 * share_left,
    n_steps=16,
    batch_size=4000,
    n_epochs=1,
    gamma=1.0,
    gae_lambda=0.5,
    ent_coef=0.06,
    # With `inputs` too, nash's network is kept as it is, and a new one learns what to add to it.
    policy_kwargs={"init": "nash", "inputs": "table", "optimizer_class": crib_training.Soap},
    seed=SEED,
)
curve = crib_training.CurveCallback(
    STEPS // 8, GAMES // 10, "heuristic", out=f"runs/from_nash/seed-{SEED}"
)
model.learn(STEPS, curve)

print(crib_agents.tournament({"mine": model, "heuristic": "heuristic"}, games=GAMES))
