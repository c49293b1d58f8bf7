"""Finds the game that a Stable-Baselines3 model was trained on, and the wrappers that it had.

Both are read from its `TrainingRecord`. If that is missing, an error tells the user what to give.
"""

import pickle
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from crib_env.arrays import Array
from crib_env.checks import CribError, brief
from crib_env.engine.spaces import Origin
from crib_env.engine.training_record import TrainingRecord, layers_of
from crib_env.games import Rules, make_rules, rules_class
from crib_env.players.agent_file import NetworkAgent, parse_agent, read_agent
from crib_env.players.modules import working_folder
from crib_env.players.networks import Mlp
from crib_env.players.specs import Spec
from crib_env.storage.files import read_bytes, user_path
from crib_training.networks import private_torch

NORMALISERS = "VecNormalize", "NormalizeObservation"
_MAX_BYTES = 256 << 20
_NO_RECORD = (
    "the model has no record of its last training, as it is from crib-env 0.4 or earlier, or "
    "set_env came before it was saved"
)
_OPTION = "an option of to_agent, `crib export` and sb3:model.zip?..."


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Standardises and clips observations, as `VecNormalize` or `NormalizeObservation` did."""

    mean: Array
    deviation: Array
    clip: float
    wrapper: str

    @classmethod
    def of(cls, wrapper: Any) -> Self | None:
        name = type(wrapper).__name__
        if name not in NORMALISERS or not vars(wrapper).get("norm_obs", True):
            return None
        moments = wrapper.obs_rms
        if moments.count < 1:  # The wrapper has no statistics yet, so training did not use it.
            return None
        deviation = np.sqrt(moments.var.astype(np.float64) + wrapper.epsilon)
        mean, clip = moments.mean.astype(np.float64), vars(wrapper).get("clip_obs", np.inf)
        return cls(mean, deviation, clip, name)

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return scaled.clip(-self.clip, self.clip).astype(np.float32)

    def fold_into(self, network: Mlp) -> Mlp:
        """Return a copy of `network` whose first layer does this normalising too."""
        weights, biases = network.layers[0]
        scaled = weights / self.deviation[:, None]
        first = scaled.astype(np.float32), (biases - self.mean @ scaled).astype(np.float32)
        limits = self.mean + np.outer([-self.clip, self.clip], self.deviation)
        bounds = None if self.clip == np.inf else limits.astype(np.float32)
        return replace(network, layers=(first, *network.layers[1:]), bounds=bounds)


@dataclass(frozen=True, eq=False)
class TrainedModel:
    model: Any
    """The object whose `predict` gives the moves: a live model, or a saved model's policy."""
    policy: Any
    rules: Rules
    observation: str
    skip_forced: bool
    phase: str | None
    delegate: Spec | None
    normaliser: Normaliser | None
    training: dict[str, Any]


def live_model(model: Any, env: Any = None, **options: Any) -> TrainedModel:
    """Find how a model in memory was trained. `env` is its environment, or an environment id."""
    if not hasattr(model, "policy"):
        raise CribError(f"to_agent takes a Stable-Baselines3 model, not {brief(model)}")
    record, layers = TrainingRecord.of_model(model), layers_of(model.env)
    if env is not None and not isinstance(env, str):
        if TrainingRecord.on(layers_of(env)[-1]) is None:
            raise CribError(f"env must be one of our environments or its id, not {brief(env)}")
        given = TrainingRecord.of_env(env)
        record, layers = replace(record or given, mark=given.mark), layers_of(env) + layers
        env = None
    normaliser = next(filter(None, map(Normaliser.of, layers)), None)
    trained = _describe(model, record, normaliser, env, **options)
    return replace(trained, training={"algorithm": type(model).__name__} | trained.training)


def saved_model(
    path: Path, env: str | None = None, vec_normalize: str | Path | None = None, **options: Any
) -> TrainedModel:
    """Load a saved model, and find how it was trained.

    `vec_normalize` is the file that `VecNormalize` saved. Unpickling either file can run code.
    """
    saved = _load(path)
    normaliser = None if vec_normalize is None else _read_statistics(vec_normalize, saved.policy)
    record = TrainingRecord.of_model(saved) or _record_in_run_folder(path)
    return replace(_describe(saved, record, normaliser, env, **options), model=saved.policy)


def _describe(
    model: Any,
    record: TrainingRecord | None,
    normaliser: Normaliser | None,
    env: str | None,
    phase: str | None = None,
    delegate: Spec | None = None,
    ignore_wrappers: bool = False,
    **env_args: Any,
) -> TrainedModel:
    """Combine a model's training record with the user's options, which take precedence."""
    origin = Origin.read(record.mark) if record else Origin.from_space(model.observation_space)
    if origin is None and env is None:
        raise CribError(f"the model does not say what it was trained on; give env=ID, {_OPTION}")
    if origin is None or (env is not None and rules_class(env).id != origin.env):
        origin = Origin(env or "", {}, "")
    if record is None:
        _ask_what_may_be_stale(origin, env_args | ({"phase": phase} if phase else {}))
    elif origin.phase is not None and phase not in (None, origin.phase):
        raise CribError(f"the model was trained with phase={origin.phase!r}, not {brief(phase)}")
    phase = None if phase == "both" else phase or origin.phase
    if phase is None and delegate is not None:
        raise CribError("delegate plays the other phase, so it needs a phase")
    if phase and origin.phase and not delegate:
        if (stored := origin.delegate) is None:
            raise CribError("the model's other phase was played by an object; name its delegate")
        delegate = parse_agent(stored) if isinstance(stored, bytes) else stored
    rules = make_rules(origin.env, **origin.env_args | env_args)
    is_vouched_for = ignore_wrappers == 1  # An `sb3:` spec may pass the text "no", which is truthy.
    if record:
        _check_wrappers(record.wrappers, normaliser, is_vouched_for)
    elif not is_vouched_for:
        _ask_about_wrappers(model, rules, normaliser)
    kinds = {(size,): kind for kind, size in reversed(rules.observations.sizes.items())}
    shape = model.observation_space.shape
    if shape not in kinds or model.action_space != spaces.Discrete(rules.n_actions):
        raise CribError(
            f"the model has observations of shape {shape} and actions {model.action_space}, which "
            f"do not fit {rules.id} with {rules.seats} seat(s); name the game it was trained on, "
            "and train without wrappers that change either"
        )
    shown = kinds[shape], origin.skip_forced, phase, delegate, normaliser
    training = {"steps": model.num_timesteps, "seed": model.seed}
    return TrainedModel(model, model.policy, rules, *shown, training)


def _ask_what_may_be_stale(first: Origin, given: dict[str, Any]) -> None:
    """Raise an error unless the user restates each non-default rule or phase that training began
    with. The model may have been moved to another environment since, by `set_env`."""
    usual = make_rules(first.env).arguments | {"phase": None, "players": first.rules.seats}
    for name, value in (first.rules.rule_arguments | {"phase": first.phase}).items():
        if value != usual[name] and name not in given:
            raise CribError(
                f"{_NO_RECORD}. It began with {name}={value}; say that or what it ended with, such "
                f"as {name}={usual[name] or 'both'}, as {_OPTION}"
            )


def _ask_about_wrappers(model: Any, rules: Rules, normaliser: Normaliser | None) -> None:
    """Refuse a model whose wrappers were not recorded, as they may have changed its observations.

    A model from crib-env 0.4 or earlier is accepted if it shows no sign of such a wrapper.
    """
    before_normalising = model._last_original_obs
    if (seen := before_normalising if normaliser else model._last_obs) is not None:
        is_in_doubt = rules.observations.expand(seen) is None
    else:  # No saved observation can be checked, but CribPolicy checks its own inputs as it plays.
        is_in_doubt = bool(normaliser) or (
            before_normalising is not None and not hasattr(model.policy, "to_scorer")
        )
    if is_in_doubt or TrainingRecord.on(model):
        raise CribError(
            f"{_NO_RECORD}, so say what wrappers it had. Give vec_normalize=FILE if it had "
            f"VecNormalize, and ignore_wrappers=True if no other changed its play, as {_OPTION}"
        )


def _check_wrappers(names: tuple[str, ...], normaliser: Normaliser | None, ignore: bool) -> None:
    if not ignore and (others := [name for name in names if name not in NORMALISERS]):
        raise CribError(
            f"the model was trained under {others[0]}, which may change its observations or "
            "actions. If so, give the model and that change to crib_agents.from_policy. If not, "
            f"derive the wrapper from gym.RewardWrapper, or say ignore_wrappers=True, {_OPTION}"
        )
    needed = [name for name in names if name in NORMALISERS]
    if needed and needed != [normaliser and normaliser.wrapper]:
        raise CribError(
            f"the model was trained under {' and '.join(needed)}, and needs the statistics of one "
            f"normaliser. Give to_agent the env, or give vec_normalize=FILE, {_OPTION}"
        )
    if normaliser and not needed:
        raise CribError("the model saw its observations without normalising; leave that out")


def _record_in_run_folder(path: Path) -> TrainingRecord | None:
    """Read the game and phase of an old `crib train` checkpoint from the agent file beside it."""
    if path.name != "checkpoint.zip" or not (last := path.with_name("last.safetensors")).exists():
        return None
    agent = read_agent(last)
    rules, other = agent.rules, agent.delegate
    held = other.to_bytes() if isinstance(other, NetworkAgent) else other
    return TrainingRecord(vars(Origin(rules.id, rules.arguments, "", False, agent.phase, held)))


def _load(path: Path) -> SimpleNamespace:
    """Load a saved model's attributes and its policy, whichever algorithm trained it."""
    if not zipfile.is_zipfile(path):
        problem = "is not a Stable-Baselines3 model" if path.exists() else "does not exist"
        raise CribError(f"{path} {problem}; give the file that model.save() wrote")
    try:
        with working_folder():
            data, weights, _ = load_from_zip_file(path, device="cpu")
        saved = SimpleNamespace(**data or {}, env=None)
        spaces_used = saved.observation_space, saved.action_space
        with private_torch(0):
            saved.policy = saved.policy_class(*spaces_used, lambda _: 0.0, **saved.policy_kwargs)
        saved.policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise CribError(
            f"{path} does not load as a Stable-Baselines3 model ({brief(error)}); give the file "
            "that model.save() wrote, in the folder of any module of yours that it uses"
        ) from error
    return saved


def _read_statistics(path: str | Path, policy: Any) -> Normaliser | None:
    content = read_bytes(user_path(str(path)), _MAX_BYTES)
    try:
        wrapper = pickle.loads(content)
    except Exception:
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise CribError(f"{path} is not a file that VecNormalize.save wrote")
    if wrapper.observation_space.shape != policy.observation_space.shape:
        raise CribError(f"{path} is for observations of another shape; give this model's own")
    return Normaliser.of(wrapper)
