"""Step 6: the same climb in the grid solitaire. Try "summary" and "cards" too."""

from stable_baselines3 import PPO

import crib_agents
import crib_training

STEPS = 16_000_000
SEED = 0
GAMES = 30_000

# Each card is paid at once for what it adds to its lines. A game's two rounds are alike, so one is
# enough to train on.
games = crib_training.make_vec_env(
    "CribbageGrid-v0", 640, rounds=1, reward="expected", skip_forced=True
)
model = PPO(
    crib_training.CribPolicy,
    games,
    learning_rate=lambda share_left: 1e-2 * share_left,
    n_steps=25,
    batch_size=4000,
    n_epochs=1,
    gamma=1.0,
    gae_lambda=0.92,  # A card pays off late, and the critic is slow to see that.
    ent_coef=0.01,
    policy_kwargs={
        "inputs": "table",
        "net_arch": {"pi": [96, 64], "vf": [64]},
        "optimizer_class": crib_training.Soap,
    },
    seed=SEED,
)
curve = crib_training.CurveCallback(STEPS // 8, GAMES // 20, out=f"runs/grid/seed-{SEED}")
model.learn(STEPS, curve)

print(crib_agents.tournament({"mine": model}, games=GAMES, env_args={"rounds": 2}))
