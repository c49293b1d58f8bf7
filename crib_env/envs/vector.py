"""A batch of games as a Gymnasium vector environment."""

from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crib_env.arrays import Array
from crib_env.checks import (
    CribError,
    brief,
    check_choice,
    check_flag,
    check_int,
    check_options,
    unknown,
)
from crib_env.engine.adapters import Adapter, NeedsReset, check_render_mode, render, require_reset
from crib_env.engine.episodes import Episodes, read_actions
from crib_env.engine.spaces import marked_spaces
from crib_env.envs.seeding import Seeding

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}
_NEXT_STEP, _SAME_STEP = _MODES["next_step"], _MODES["same_step"]  # Enum lookups slow down `step`.
_LIST_MODES = ("ansi_list", "rgb_array_list")
"""The render modes in which a frame is kept at every step, until `render` returns them all."""
_METHODS = ("action_masks", "render", "set_opponent", "state", "view")
_SPACES = ("action_space", "observation_space")
_ATTRIBUTES = (*_SPACES, "metadata", "np_random", "np_random_seed", "render_mode", "spec")


class UnknownAttribute(CribError, AttributeError):
    """`call` or `get_attr` was given a name that is neither a method nor an attribute."""


class CribVectorEnv(Adapter, Seeding, VectorEnv[Array, Array, Array]):
    """Many games stepped by one compiled call, as `gym.make_vec(id, num_envs=n)` gives them.

    It takes the arguments of `gym.make`, and `autoreset_mode`. One seed serves the whole batch, and
    row 0 plays the games that a single environment would. Given `env_id`, `reset` and `step` act
    on those rows only. That is EnvPool's convention, and Tianshou relies on it.
    """

    is_async = False  # Tianshou reads this attribute.

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        copy: bool = True,
        max_episode_steps: int | None = None,
        uniform_info: bool = False,
        **arguments: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[check_choice("autoreset_mode", autoreset_mode, _MODES)]
        self.autoreset_mode = autoreset_mode
        self.metadata = self.metadata | {"autoreset_mode": autoreset_mode}
        keeps_frames = render_mode in _LIST_MODES
        self.render_mode = render_mode if keeps_frames else check_render_mode(render_mode)
        self._uniform_info = check_flag("uniform_info", uniform_info)
        has_limit = max_episode_steps not in (None, -1)  # In `gym.make`, -1 means no limit.
        self._max_steps = check_int("max_episode_steps", max_episode_steps, 1) if has_limit else 0
        self.episodes = Episodes(env_id, num_envs, **arguments)
        self.num_envs = self.episodes.n
        self.single_observation_space, self.single_action_space = marked_spaces(self.episodes)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        shape = self.num_envs, self.episodes.observation_size
        self._reused = None if check_flag("copy", copy) else np.empty(shape, np.float32)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._frames = defaultdict[int, list[Any]](list)
        self._every_row = np.ones(self.num_envs, np.bool_)
        self._own_attributes: dict[str, tuple[Any, ...]] = {}

    def __len__(self) -> int:
        return self.num_envs

    def reset(
        self,
        *,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        env_id: Any = None,
    ) -> tuple[Array, dict[str, Any]]:
        episodes, options = self.episodes, check_options(options)
        rows = self._read_rows(env_id, options.pop("reset_mask", None))
        set_up = episodes.rules.read_options(options)
        seed = self._seed_for_reset(seed, "seed (one for the whole batch)")
        if len(rows) == self.num_envs:
            observations = episodes.reset(seed, set_up, out=self._reused)
        else:
            observations = require_reset(episodes).observe()
            if seed is not None:
                episodes.batch.seed(seed, rows=rows)
            episodes.rewards.fill(0)
            episodes.restart(rows, observations, set_up)
        self._track(rows, True)
        results = observations, self._infos()
        return results if env_id is None else _select(rows, *results)

    def step(
        self, actions: Array, env_id: Any = None, *, out: Array | None = None
    ) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        episodes, rows = require_reset(self.episodes), None
        ended, mode = episodes.ended, self.autoreset_mode
        if env_id is not None:  # With `env_id` there is no autoreset: the caller must call `reset`.
            if out is not None:
                raise CribError("out holds every row, so it cannot go with env_id")
            rows, given = self._read_rows(env_id), actions
            if len(over := rows[ended[rows]]):
                raise NeedsReset(f"game {over[0]} is over; call reset(env_id={over.tolist()})")
            actions = np.zeros(self.num_envs, np.int64)
            actions[rows] = read_actions(given, len(rows))
        elif mode is not _NEXT_STEP and ended.any():
            advice = "call reset(options={'reset_mask': terminations})"
            raise NeedsReset(f"game {ended.argmax()} is over; {advice}")
        is_new = ended.copy() if self._max_steps or self.render_mode else None
        out = self._reused if out is None else out
        observations, rewards, illegal = episodes.step(actions, rows, out)
        terminations, infos = ended.copy(), self._infos(illegal)
        if is_new is not None:
            stepped = episodes.batch.rows if rows is None else rows
            self._track(stepped, is_new[stepped])
        truncations = np.zeros(self.num_envs, np.bool_)
        if self._max_steps:
            ended |= (truncations := self._steps >= self._max_steps)
        if rows is not None:
            return _select(rows, observations, rewards, terminations, truncations, infos)
        if mode is _SAME_STEP and ended.any():
            infos = self._restart_now(observations, infos, illegal)
        return observations, rewards, terminations, truncations, infos

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return a method's result or an attribute for each game, as `SyncVectorEnv` does."""
        if name in self._own_attributes:
            values = self._own_attributes[name]
            return tuple(value(*args, **kwargs) if callable(value) else value for value in values)
        if name in _ATTRIBUTES:
            return (getattr(self, f"single_{name}" if name in _SPACES else name),) * self.num_envs
        if name not in _METHODS:
            names = (*_METHODS, *_ATTRIBUTES, *self._own_attributes)
            raise UnknownAttribute(*unknown("method", name, names).parts)
        if name == "view":
            return tuple(self.view(row, *args, **kwargs) for row in range(self.num_envs))
        result = getattr(self, name)(*args, **kwargs)
        return (None,) * self.num_envs if result is None else tuple(result)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each game."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of every game, to one value or to a list or tuple of one per game.

        `np_random`, `render_mode` and `opponent` act on the whole batch. An unknown attribute is
        just stored, for `get_attr` to return.
        """
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise CribError(f"set_attr takes one value or {self.num_envs}, not {len(values)}")
        if name in ("np_random", "render_mode", "opponent") and any(v != values[0] for v in values):
            raise CribError(f"the games of a batch share one {name}; give a single value")
        if name == "opponent":
            self.set_opponent(values[0])
        elif name == "np_random":
            self.np_random = values[0]
        elif name == "render_mode":
            self.render_mode = check_render_mode(values[0])
        elif name in (*_METHODS, *_ATTRIBUTES, *self.episodes.argument_names):
            raise CribError(f"{name} cannot be changed; make a new batch")
        else:
            self._own_attributes[name] = values

    def close_extras(self, **kwargs: Any) -> None:
        self.episodes.close()

    def render(self) -> tuple[Any, ...]:
        if self.render_mode in _LIST_MODES:
            return tuple(self._frames.pop(row, []) for row in range(self.num_envs))
        return tuple(render(view, self.render_mode) for view in self.call("view"))

    def _track(self, rows: Array, is_new: Array | bool) -> None:
        """Update the step counts of `rows`, and render them if the mode is "human" or "*_list"."""
        if not (self._max_steps or self.render_mode):
            return
        self._steps[rows] = np.where(is_new, 0, self._steps[rows] + 1)
        mode = self.render_mode or ""
        for row in rows.tolist() if mode in ("human", *_LIST_MODES) else ():
            if self._steps[row] == 0:
                self._frames.pop(row, None)
            if (frame := render(self.view(row), mode.removesuffix("_list"))) is not None:
                self._frames[row].append(frame)

    def _read_rows(self, env_id: Any, mask: Any = None) -> Array:
        """Return the rows that `env_id` lists or `reset_mask` flags, and by default all rows."""
        if mask is not None:
            mask = np.asarray(mask)
            if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
                raise CribError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
            if env_id is not None:
                raise CribError("give reset either env_id or reset_mask, not both")
        if env_id is None:
            return np.flatnonzero(self._every_row if mask is None else mask)
        rows = np.atleast_1d(env_id)
        known = np.intersect1d(rows, self.episodes.batch.rows) if rows.dtype.kind in "iu" else ()
        if rows.shape != (len(known),):
            raise CribError(
                f"env_id must be distinct rows from 0 to {self.num_envs - 1}, not {brief(env_id)}"
            )
        return rows.astype(np.int64)

    def _infos(self, illegal: Array | None = None) -> dict[str, Any]:
        """Build the infos for `reset` or for `step`. Only `step` passes the `illegal` flags.

        As in Gymnasium, the key "_name" flags the rows that have a value for "name".
        """
        episodes = self.episodes
        infos: dict[str, Any] = {"action_mask": episodes.masks.view(np.int8).copy()}
        if episodes.every_seat:
            infos["to_move"], infos["rewards"] = episodes.observers.copy(), episodes.rewards.copy()
        if self._uniform_info:
            infos["illegal_action"] = ~self._every_row if illegal is None else illegal
            infos |= episodes.padded_results()
        for name in tuple(infos):
            infos[f"_{name}"] = self._every_row.copy()
        if illegal is None or self._uniform_info:
            return infos
        if np.count_nonzero(illegal):
            infos["illegal_action"], infos["_illegal_action"] = illegal, illegal.copy()
        if np.count_nonzero(episodes.ended):
            for name, values in episodes.padded_results().items():
                infos[name], infos[f"_{name}"] = values, episodes.ended.copy()
        return infos

    def _restart_now(self, observations: Array, last: dict[str, Any], illegal: Array) -> Any:
        """Restart the finished rows. Return the new infos, with `final_obs` and `final_info`."""
        ended, (done,) = self.episodes.ended.copy(), self.episodes.ended.nonzero()
        last["action_mask"][~ended] = 0
        for name, values in last.items():
            if name.startswith("_") or name == "illegal_action":
                last[name] = values & ended
        final_observations = np.empty(self.num_envs, object)
        final_observations[done] = np.fromiter(observations[done], object, len(done))
        self.episodes.restart(done, observations)
        self._track(done, True)
        finals = {"final_obs": final_observations, "final_info": last}
        flags = {f"_{name}": ended.copy() for name in finals}
        return self._infos(illegal & ~ended) | finals | flags


def _select(rows: Array, *results: Any) -> Any:
    """Keep only some rows of the results of `reset` or `step`, the last of which is the infos."""
    *arrays, infos = results
    return *(array[rows] for array in arrays), {name: value[rows] for name, value in infos.items()}
