"""What is known of a Stable-Baselines3 model's training: its game, and what it was shown.

Our environments leave their id and arguments on the observation space, which a model saves. What
neither that nor a live environment tells is asked of the user, and never guessed.
"""

import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from crib_env.checks import CribError, brief
from crib_env.engine.spaces import Origin
from crib_env.games import Rules, make_rules, rules_class
from crib_env.players.agent_file import NetworkAgent, read_agent
from crib_env.players.specs import Spec
from crib_env.storage.files import read_bytes, user_path
from crib_training.networks import private_torch
from crib_training.sb3.wrappers import Normaliser, check_wrappers, layers_of, normaliser_of

_MAX_BYTES = 256 << 20
NO_STATISTICS = "none"
"""In place of a file of statistics: the model was trained without `VecNormalize`."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    model: Any
    """Anything with `predict`: the model itself, or the policy of a saved one."""
    policy: Any
    rules: Rules
    observation: str
    skip_forced: bool
    phase: str | None
    delegate: Spec | None
    normaliser: Normaliser | None
    training: dict[str, Any]


def live_model(model: Any, env: Any = None, **given: Any) -> TrainedModel:
    """Describe a model in memory. `env` is its environment or that one's id, as for `to_agent`."""
    if not hasattr(model, "policy"):
        raise CribError(f"to_agent takes a Stable-Baselines3 model, not {brief(model)}")
    named = env if isinstance(env, str) else None
    envs = [each for each in (None if named else env, model.get_env()) if each is not None]
    if env is not None and not named and _origin_of(env) is None:
        raise CribError(f"env must be one of our environments or its id, not {brief(env)}")
    origins = [*map(_origin_of, envs), Origin.from_space(model.observation_space)]
    trained = _describe(model.policy, next(filter(None, origins), None), named, given)
    normaliser = next(filter(None, map(normaliser_of, envs)), None)
    tried = [check_wrappers(each, trained.rules, trained.observation) for each in envs]
    fix = "give to_agent that env, with its statistics"
    if not (model.get_env() and all(tried)):
        advice = fix if all(tried) else "put VecNormalize in its place"
        _check_inputs(trained, vars(model), normaliser, advice)
    # A Q-learner always remembers its original observations, so they tell nothing of its wrappers.
    is_told = (
        env is not None and not named,
        model.get_vec_normalize_env(),
        envs and _is_dqn(trained),
    )
    if not any(is_told):
        _check_is_known(trained, vars(model), f"{fix} if it had any")
    training = {"algorithm": type(model).__name__, "steps": model.num_timesteps, "seed": model.seed}
    return replace(trained, model=model, normaliser=normaliser, training=training)


def saved_model(
    path: Path, env: str | None = None, statistics: str | Path | None = None, **given: Any
) -> TrainedModel:
    """Describe a saved model, with the `statistics` that `VecNormalize.save` wrote.

    This unpickles both files, which can run code.
    """
    policy, data = _load(path)
    origin = Origin.from_space(data["observation_space"]) or _origin_in_run_folder(path)
    trained = _describe(policy, origin, env, given)
    has_file = statistics is not None and str(statistics).lower() != NO_STATISTICS
    normaliser = _read_statistics(user_path(statistics or ""), policy) if has_file else None
    fix = (
        "give the file that VecNormalize.save wrote, as `crib export --vec-normalize FILE` or "
        f"sb3:{path}?vec_normalize=FILE"
    )
    _check_inputs(trained, data, normaliser, f"{fix}; or use to_agent")
    if statistics is None:
        _check_is_known(trained, data, f'{fix}, with "{NO_STATISTICS}" for FILE if it had none')
    training = {"steps": data.get("num_timesteps"), "seed": data.get("seed")}
    return replace(trained, normaliser=normaliser, training=training)


def _origin_of(env: Any) -> Origin | None:
    """Ask the innermost environment, since a wrapper may have made a new space."""
    return Origin.from_space(getattr(layers_of(env)[-1], "observation_space", None))


def _origin_in_run_folder(path: Path) -> Origin | None:
    """A run's checkpoint may lack the mark on its space, but its last agent is beside it."""
    if path.name != "checkpoint.zip" or not (last := path.with_name("last.safetensors")).exists():
        return None
    agent = read_agent(last)
    other = (
        agent.delegate.to_bytes() if isinstance(agent.delegate, NetworkAgent) else agent.delegate
    )
    rules = agent.rules
    return Origin(rules.id, rules.arguments, agent.observation, False, agent.phase, other)


def _describe(
    policy: Any, origin: Origin | None, env: str | None, given: dict[str, Any]
) -> TrainedModel:
    """Combine what the environment left with what the user gave, which comes first."""
    phase, delegate = given.pop("phase", None), given.pop("delegate", None)
    if origin is None and env is None:
        raise CribError(
            "the model does not say what it was trained on: it is from before crib-env 0.4, or a "
            "wrapper such as NormalizeObservation replaced its observation space. Name its game, "
            "with any arguments and phase: to_agent(model, ID), `crib export --env ID` or "
            "sb3:model.zip?env=ID"
        )
    if origin is None or (env is not None and rules_class(env).id != origin.env):
        origin = Origin(env or "", {}, "")
    rules = make_rules(origin.env, **origin.env_args | given)
    if origin.phase is not None:
        if phase not in (None, origin.phase):
            raise CribError(
                f"the model was trained with phase={origin.phase!r}, not {brief(phase)}"
            )
        phase, delegate = origin.phase, delegate or origin.delegate_spec
        if delegate is None:
            raise CribError("the model's other phase was played by an object; name its delegate")
    if phase is None and delegate is not None:
        raise CribError("delegate plays the other phase, so it needs a phase")
    kinds = {(size,): kind for kind, size in reversed(rules.observations.sizes.items())}
    shape = policy.observation_space.shape
    if shape not in kinds or policy.action_space != spaces.Discrete(rules.n_actions):
        raise CribError(
            f"the model has observations of shape {shape} and actions {policy.action_space}, which "
            f"do not fit {rules.id} with {rules.seats} seat(s); name the game it was trained on, "
            "and train without wrappers that change either"
        )
    shown = kinds[shape], origin.skip_forced
    return TrainedModel(policy, policy, rules, *shown, phase, delegate, None, {})


def _check_inputs(
    trained: TrainedModel, memory: Mapping[str, Any], normaliser: Normaliser | None, fix: str
) -> None:
    """Check the last observation that a model remembers, for wrappers that are out of reach."""

    def is_the_games(name: str) -> bool:
        remembered = memory.get(name)
        return remembered is None or trained.rules.observations.expand(remembered) is not None

    space = trained.policy.observation_space
    is_ours = (space.low == 0).all() and (space.high == 1).all()
    if normaliser is None:
        if not (is_ours and is_the_games("_last_obs")):
            raise CribError(
                f"the model was not shown the observations of {trained.rules.id} as they are, so "
                f"a wrapper such as VecNormalize or NormalizeObservation changed them; {fix}"
            )
    elif memory.get("_last_obs") is not None and is_the_games("_last_obs"):
        raise CribError("the model saw its observations without normalising; leave that out")
    elif normaliser.is_vec_normalize and not (is_ours and is_the_games("_last_original_obs")):
        raise CribError(
            "a wrapper inside VecNormalize changed the model's observations, and an agent file "
            "cannot; train without it, or give it with the model to crib_agents.from_policy"
        )


def _check_is_known(trained: TrainedModel, memory: Mapping[str, Any], fix: str) -> None:
    """`set_env` and `load` clear the last observation, and leave the one before normalising."""
    may_have_normalised = memory.get("_last_original_obs") is not None
    checks_its_inputs = hasattr(trained.policy, "reader")
    if memory.get("_last_obs") is None and may_have_normalised and not checks_its_inputs:
        raise CribError(
            "the model was given another environment after its training, and may have been "
            f"trained under VecNormalize; {fix}"
        )


def _is_dqn(trained: TrainedModel) -> bool:
    return hasattr(trained.policy, "q_net") or hasattr(trained.policy, "quantile_net")


def _load(path: Path) -> tuple[Any, dict[str, Any]]:
    if not zipfile.is_zipfile(path):
        problem = "is not a Stable-Baselines3 model" if path.exists() else "does not exist"
        raise CribError(f"{path} {problem}; give the file that model.save() wrote")
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces_used = data["observation_space"], data["action_space"]
        with private_torch(0):
            policy = data["policy_class"](*spaces_used, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise CribError(
            f"{path} does not load as a Stable-Baselines3 model ({brief(error)}); "
            "give the file that model.save() wrote"
        ) from error
    return policy, data


def _read_statistics(path: Path, policy: Any) -> Normaliser | None:
    content = read_bytes(path, _MAX_BYTES)
    try:
        wrapper = pickle.loads(content)
    except Exception:
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise CribError(f"{path} is not a file that VecNormalize.save wrote")
    if wrapper.observation_space.shape != policy.observation_space.shape:
        raise CribError(f"{path} is for observations of another shape; give this model's own")
    return Normaliser.of(wrapper)
