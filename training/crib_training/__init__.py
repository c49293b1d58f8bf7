"""Built-in training recipes, and Stable-Baselines3 support: policies, a `VecEnv` and export."""

from crib_env.checks import require

require("sb3_contrib", extra="train")

from crib_training.learners.soap import Soap  # noqa: E402
from crib_training.runs.seeds import Experiment, train_seeds  # noqa: E402
from crib_training.runs.trainer import train  # noqa: E402
from crib_training.sb3.callback import CurveCallback  # noqa: E402
from crib_training.sb3.export import to_agent  # noqa: E402
from crib_training.sb3.policy import CribPolicy  # noqa: E402
from crib_training.sb3.q_policy import CribQPolicy  # noqa: E402
from crib_training.sb3.vec_env import make_vec_env  # noqa: E402

__all__ = [
    "CribPolicy",
    "CribQPolicy",
    "CurveCallback",
    "Experiment",
    "Soap",
    "make_vec_env",
    "to_agent",
    "train",
    "train_seeds",
]
