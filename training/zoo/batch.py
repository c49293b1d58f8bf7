"""The settings of examples/course/table.py, for RL Baselines3 Zoo. In the repository's folder:

python -m rl_zoo3.train --algo ppo --env Cribbage-v0 --gym-packages crib_env \\
    --conf-file training/zoo/batch.py
"""

from crib_training import Soap

hyperparams = {
    "Cribbage-v0": {
        "policy": "crib_training.CribPolicy",
        "policy_kwargs": {"inputs": "table", "optimizer_class": Soap},
        "env_kwargs": {
            "opponent": "expert",
            "episode": "deal",
            "reward": "expected",
            "skip_forced": True,
        },
        "n_timesteps": 4e6,
        # RL Zoo steps environments one at a time, so use few of them, with long rollouts.
        "n_envs": 50,
        "n_steps": 320,
        "batch_size": 2000,
        "n_epochs": 1,
        "learning_rate": "lin_1e-2",
        "gamma": 1.0,
        "gae_lambda": 0.5,
        "ent_coef": 0.06,
    }
}
