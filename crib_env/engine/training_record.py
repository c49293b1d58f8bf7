"""The environment that a Stable-Baselines3 model last learned in, wrappers included.

A saved model keeps no environment, and `set_env` does not even update the model's spaces. So when a
model resets one of our environments, the environment writes a record on the model. An environment
inside a `SubprocVecEnv` cannot reach the model, so our observation and action spaces hold a record
too. That record is updated whenever it is pickled: when the subprocess sends its spaces, and in
`model.save`. Saved models name this module and `TrainingRecord`, so neither may be renamed.
"""

import traceback
from dataclasses import astuple, dataclass
from typing import Any, Self

import gymnasium

from crib_env.checks import CribError

ATTRIBUTE = "crib_env_training"
_LIBRARIES = "gymnasium.", "stable_baselines3.", "sb3_contrib."
_PLAYING = {"reset", "step", "step_async", "step_wait"}
_HARMLESS = {
    *("Wrapper", "Autoreset", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("HumanRendering", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection"),
    *("DummyVecEnv", "SubprocVecEnv", "VecCheckNan", "VecMonitor", "VecVideoRecorder"),
    *("Monitor", "NormalizeReward"),
}
"""Gymnasium's and Stable-Baselines3's wrappers that leave observations and actions unchanged."""


@dataclass(frozen=True)
class TrainingRecord:
    mark: dict[str, Any] | None
    """The environment's id and arguments (`spaces.Origin` as a dict), if it is one of ours."""
    wrappers: tuple[str, ...] = ()
    """The names of the wrappers that may change observations or actions."""
    start_time: float | None = None
    """The model's `start_time`, which identifies the call of `learn` that this record describes."""
    version: int = 1

    def __post_init__(self) -> None:
        if self.version != 1:
            raise CribError("the model was saved by a later crib-env; upgrade crib-env")

    @classmethod
    def on(cls, holder: Any) -> Self | None:
        """Return the record on a model's or an environment's spaces, or None if it has none."""
        spaces = (getattr(holder, name, None) for name in ("observation_space", "action_space"))
        return next(filter(None, (getattr(space, ATTRIBUTE, None) for space in spaces)), None)

    @classmethod
    def of_env(cls, env: Any, start_time: float | None = None) -> Self:
        layers = layers_of(env)
        # A third-party innermost environment may alter observations, so list it among the wrappers.
        inner = cls.on(layers[-1]) or cls(None, (type(layers[-1]).__name__,))
        names = (type(layer).__name__ for layer in layers if _may_change_play(layer))
        return cls(inner.mark, (*names, *inner.wrappers), start_time)

    @classmethod
    def of_model(cls, model: Any) -> Self | None:
        """Return the record of a model's latest training, or None if that cannot be known."""
        for kept in (getattr(model, ATTRIBUTE, None), cls.on(model)):
            if kept and kept.start_time == model.start_time:
                return kept
        # `set_env` and `load` set `_last_obs` to None, and it stays None until training resumes.
        if model.env is None or (model.start_time and model._last_obs is None):
            return None
        return cls.of_env(model.env, model.start_time)

    def __reduce__(self) -> tuple[Any, ...]:
        latest: TrainingRecord | None = None
        if self.on(caller := sb3_caller()) is self:
            latest = (self.of_env if isinstance(caller, gymnasium.Env) else self.of_model)(caller)
        return type(self), astuple(latest or self)


def note_learner(env: Any) -> Any:
    """If an SB3 model is resetting `env` to train, store a record on it and return the model."""
    if not hasattr(model := sb3_caller(), "policy") or layers_of(model.env)[-1] is not env:
        return None
    setattr(model, ATTRIBUTE, TrainingRecord.of_env(model.env, model.start_time))
    return model


def sb3_caller() -> Any:
    """Return the calling SB3 model, or None. A `SubprocVecEnv` worker gets its env instead."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
            if frame.f_code.co_name == "_worker":
                return frame.f_locals.get("env")
            if "_last_obs" in getattr(caller := frame.f_locals.get("self"), "__dict__", ()):
                return caller
    return None


def layers_of(env: Any) -> list[Any]:
    """List the wrappers, outermost first, and then the environment.

    For a vector environment, the list continues into its first sub-environment only.
    """
    if isinstance(env, gymnasium.Wrapper):
        return [env, *layers_of(env.env)]
    held = getattr(env, "__dict__", {})
    # A `VecEnvWrapper` keeps what it wraps in `venv`, and a `DummyVecEnv` in `envs`.
    inner = [held["venv"]] if "venv" in held else held.get("envs")
    return [env, *layers_of(inner[0])] if inner else [env]


def _may_change_play(layer: Any) -> bool:
    if isinstance(layer, gymnasium.RewardWrapper) or vars(layer).get("norm_obs") is False:
        return False
    # Judge a wrapper by the nearest class in its MRO that defines `reset` or `step`.
    author = next(kind for kind in type(layer).__mro__ if _PLAYING & vars(kind).keys())
    if author.__module__.startswith(_LIBRARIES):
        return author.__name__ not in _HARMLESS
    return not author.__module__.startswith(("crib_env.", "crib_training."))
