"""What stands between a game and a model. An agent sees the game's own observations."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from crib_env.arrays import Array
from crib_env.checks import CribError
from crib_env.engine import Episodes
from crib_env.games import Rules
from crib_env.players.networks import Mlp
from crib_training.sb3.vec_env import CribVecEnv

_WATCHERS = (
    Monitor,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
)
"""They change nothing, and trying them would write to their logs."""
_NORMALISERS = (vec_env.VecNormalize, wrappers.NormalizeObservation)
_TRIAL_STEPS = 24


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Observations less their running mean, over their deviation, and clipped."""

    mean: Array
    deviation: Array
    clip: float
    is_vec_normalize: bool

    @classmethod
    def of(cls, wrapper: Any) -> Self | None:
        if not isinstance(wrapper, _NORMALISERS) or not vars(wrapper).get("norm_obs", True):
            return None
        moments: Any = wrapper.obs_rms
        if moments.count < 1:  # A new wrapper changes nothing, and is not the one of the training.
            return None
        deviation = np.sqrt(moments.var.astype(np.float64) + wrapper.epsilon)
        mean, clip = moments.mean.astype(np.float64), vars(wrapper).get("clip_obs", np.inf)
        return cls(mean, deviation, clip, isinstance(wrapper, vec_env.VecNormalize))

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return scaled.clip(-self.clip, self.clip).astype(np.float32)

    def fold_into(self, network: Mlp) -> Mlp:
        """The network that does to plain observations what this one does to normalised ones."""
        weights, biases = network.layers[0]
        scaled = weights / self.deviation[:, None]
        first = scaled.astype(np.float32), (biases - self.mean @ scaled).astype(np.float32)
        network = replace(network, layers=(first, *network.layers[1:]))
        if self.clip == np.inf:
            return network
        bounds = self.mean + np.outer([-self.clip, self.clip], self.deviation)
        return replace(network, bounds=bounds.astype(np.float32))


def layers_of(env: Any) -> list[Any]:
    """An environment's wrappers from the outside in, and last itself. One game stands for all."""
    layers = [env]
    while True:
        if isinstance(env, vec_env.VecEnvWrapper):
            env = env.venv
        elif isinstance(env, vec_env.DummyVecEnv):
            env = env.envs[0]
        elif isinstance(env, gym.Wrapper):
            env = env.env
        else:
            return layers
        layers.append(env)


def normaliser_of(env: Any) -> Normaliser | None:
    found = list(filter(None, map(Normaliser.of, layers_of(env))))
    if len(found) > 1:
        raise CribError("the model's observations are normalised twice; train with one of the two")
    return next(iter(found), None)


def check_wrappers(env: Any, rules: Rules, observation: str) -> bool:
    """Try a copy of each wrapper on a fresh game, and refuse one that changes the model's play.

    Returns whether all could be tried: some cannot be copied, or are in another process, or the
    game is inside an environment of the user's own.
    """
    *layers, inner = layers_of(env)
    tried = "episodes" in vars(inner)
    for wrapper in layers:
        if type(wrapper) in (*_WATCHERS, *_NORMALISERS, vec_env.DummyVecEnv):
            continue
        try:
            changed = _what_it_changes(wrapper, rules, observation)
        except Exception:
            changed, tried = None, False
        if changed:
            raise CribError(
                f"the wrapper {type(wrapper).__name__} changes the model's {changed}, and an agent "
                "file cannot; train without it, or give it with the model to "
                "crib_agents.from_policy"
            )
    return tried


def _what_it_changes(wrapper: Any, rules: Rules, observation: str) -> str | None:
    arguments = {"observation": observation, "illegal_action": "substitute", **rules.arguments}
    batched = isinstance(wrapper, vec_env.VecEnv)
    game: Any
    if batched:
        game = CribVecEnv(Episodes(rules.id, wrapper.num_envs, **arguments))
        game.seed(0)
    else:
        game = gym.make(rules.id, **arguments).unwrapped
    trial = _copy_onto(game, wrapper)
    name, received = "step_async" if batched else "step", []
    step = getattr(game, name)

    def watched_step(actions: Any) -> Any:
        received.append(np.copy(actions))
        return step(actions)

    setattr(game, name, watched_step)
    rng, episodes = np.random.default_rng(0), game.episodes
    seen = trial.reset() if batched else trial.reset(seed=0)[0]
    for _ in range(_TRIAL_STEPS):
        shown = episodes.observe()
        if np.size(seen) != shown.size or not np.allclose(np.reshape(seen, shown.shape), shown):
            return "observations"
        actions = random_actions(episodes.masks, rng)
        received.clear()
        seen, _, *ends, _ = trial.step(actions if batched else int(actions[0]))
        if received and (received[0] != actions).any():
            return "actions"
        if not batched and any(ends):
            seen, _ = trial.reset()
    return None


def _copy_onto(game: Any, wrapper: Any) -> Any:
    """A `VecEnvWrapper` itself defeats `deepcopy`, so its attributes are copied."""
    trial, attributes = object.__new__(type(wrapper)), vars(wrapper)
    shared = {id(layer): game for layer in layers_of(wrapper)} | {id(wrapper): trial}
    of_its_class = attributes.get("class_attributes")
    vars(trial).update(copy.deepcopy(attributes, shared | {id(of_its_class): of_its_class}))
    return trial


def random_actions(masks: Array, rng: np.random.Generator) -> Array:
    return np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
