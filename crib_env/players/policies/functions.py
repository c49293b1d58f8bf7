"""`from_policy` makes an agent from a user's function of observations and action masks."""

from functools import partial
from typing import Any

import numpy as np

from crib_env.arrays import Array, as_array
from crib_env.checks import CribError, brief, check_choice, check_flag, check_int
from crib_env.games import OBSERVATIONS, make_rules
from crib_env.ids import split_id
from crib_env.players.policies.policy import Policy, PolicyAgent
from crib_env.players.policies.recurrent import RecurrentAgent

MAX_BATCH_SIZE = 1 << 20


def from_policy(
    fn: Policy,
    env: str = "Cribbage-v0",
    observation: str | None = None,
    *,
    sample: bool | None = None,
    output: str | None = None,
    state: Any = None,
    skip_forced: bool | None = None,
    batch_size: int | None = None,
    **env_args: Any,
) -> Any:
    """Make an agent from `fn(observations, masks)`, which returns action scores or probabilities.

    The function is called on batches. Without a `state`, it is not called for forced moves.

    Args:
        fn: Takes a float32 array of observations and a bool array of masks, one row a game.
        env: The game's environment id.
        observation: The kind of observation, as for `gym.make`. By default, the one `env` uses.
        sample: Whether to sample each move, in place of taking the best legal action. By default,
            an agent samples if `fn` returns probabilities, and does not if it returns scores.
        output: What `fn` returns: "scores" (the default), which are logits, or "probabilities",
            which are scaled to sum to 1 over the legal actions.
        state: For a policy with memory, its state array at the start of an episode. The call is
            then `fn(observations, masks, states)`, which returns its output and the new states.
            Each seat of each game has its own state. With `episode="deal"`, it is reset every deal.
        skip_forced: With a `state`, whether to skip calling `fn` when only one move is legal. Use
            the setting that the policy was trained with. By default, the one that `env` uses.
        batch_size: If set, batches are padded or split so that `fn` always gets this many rows.
        **env_args: The game's arguments, such as `players`.
    """
    if not callable(fn):
        raise CribError(f"from_policy takes a function of (observations, masks), not {brief(fn)}")
    defaults = split_id(env)[1]
    shown = defaults.get("observation", "raw") if observation is None else observation
    check_choice("observation", shown, OBSERVATIONS)
    if output is not None:
        check_choice("output", output, ("scores", "probabilities"))
    draws = output == "probabilities" if sample is None else check_flag("sample", sample)
    if batch_size is not None:
        fn = partial(_in_fixed_batches, fn, check_int("batch_size", batch_size, 1, MAX_BATCH_SIZE))
    rules = make_rules(env, **{k: v for k, v in defaults.items() if k == "episode"} | env_args)
    agent = PolicyAgent(fn, rules, shown, draws, output=output)
    if state is None:
        return agent
    if (initial := as_array(state)).dtype.kind not in "biuf":
        raise CribError(f"state must be one array of numbers, not {brief(state)}")
    skips = defaults.get("skip_forced", False) if skip_forced is None else skip_forced
    return RecurrentAgent(agent, initial, check_flag("skip_forced", skips))


def _in_fixed_batches(policy: Policy, size: int, *inputs: Array) -> Any:
    """Call a policy on exactly `size` rows at a time, so that a JIT compiles it only once."""
    count, answers = len(inputs[0]), []
    for first in range(0, count, size):
        # Pad by repeating the last row, since a row with no legal action could produce NaN.
        rows = np.minimum(np.arange(first, first + size), count - 1)
        answer = policy(*(array[rows] for array in inputs))
        has_states = len(inputs) == 3 and isinstance(answer, tuple | list)
        answers.append([as_array(part) for part in (answer if has_states else [answer])])
        if any(part.shape[:1] != (size,) for part in answers[-1]):
            shapes = " and ".join(str(part.shape) for part in answers[-1])
            raise CribError(f"a policy that is given {size} rows returned shape {shapes}")
    joined = tuple(np.concatenate(parts)[:count] for parts in zip(*answers, strict=True))
    return joined if len(joined) > 1 else joined[0]
