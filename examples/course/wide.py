"""Step 4: a wider network, for longer."""

from stable_baselines3 import PPO

import crib_agents
import crib_training

STEPS = 17_000_000
SEED = 0
GAMES = 30_000

games = crib_training.make_vec_env(
    "Cribbage-v0", 1000, opponent="expert", episode="deal", reward="expected", skip_forced=True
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
    policy_kwargs={
        "inputs": "table",
        "net_arch": {"pi": [128, 64], "vf": [128]},
        "optimizer_class": crib_training.Soap,
    },
    seed=SEED,
)
curve = crib_training.CurveCallback(STEPS // 8, GAMES // 10, "expert", out=f"runs/wide/seed-{SEED}")
model.learn(STEPS, curve)

print(crib_agents.tournament({"mine": model, "expert": "expert"}, games=GAMES))
