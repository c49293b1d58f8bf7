"""The native batch as a Gymnasium vector environment."""

from collections.abc import Sequence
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
from crib_env.engine.adapters import (
    METADATA,
    NeedsReset,
    check_render_mode,
    render,
    require_reset,
)
from crib_env.engine.episodes import Episodes, read_actions
from crib_env.engine.spaces import marked_spaces
from crib_env.envs.seeding import Seeding
from crib_env.players.specs import Spec

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}
_METHODS = ("action_masks", "render", "set_opponent", "state", "view")
_ATTRIBUTES = {
    "action_space": "single_action_space",
    "observation_space": "single_observation_space",
    **{name: name for name in ("metadata", "np_random", "np_random_seed", "render_mode", "spec")},
}
"""Maps the attributes of a single environment to their names on the vector environment."""


class UnknownAttribute(CribError, AttributeError):
    """A name that no game of the batch has."""


class CribVectorEnv(Seeding, VectorEnv[Array, Array, Array]):
    """Many games stepped by one compiled call, as `gym.make_vec(id, num_envs=n)` gives them.

    It takes the arguments of `gym.make`, and `autoreset_mode`. One seed serves the
    whole batch, and row 0 plays the games that a single environment would. With `env_id`, `reset`
    and `step` act on some rows only, as EnvPool's do and as Tianshou asks.
    """

    metadata = METADATA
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
        self.metadata = {**METADATA, "autoreset_mode": autoreset_mode}
        keeps_frames = render_mode in ("ansi_list", "rgb_array_list")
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
        self._frames: list[list[Any]] = [[] for _ in range(self.num_envs if keeps_frames else 0)]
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
        options = check_options(options)
        chosen = options.pop("reset_mask", None)
        set_up = self.episodes.rules.read_options(options)
        rows = None if env_id is None else self._read_rows(env_id)
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
                raise CribError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
            if rows is not None:
                raise CribError("give reset either env_id or reset_mask, not both")
            rows = np.flatnonzero(chosen)
        seed = self._seed_for_reset(seed, "seed (one for the whole batch)")
        if rows is None or len(rows) == self.num_envs:
            observations = self.episodes.reset(seed, set_up, out=self._reused)
        else:
            episodes = require_reset(self.episodes)
            if seed is not None:
                episodes.batch.seed(seed, rows=rows)
            observations = episodes.observe()
            episodes.rewards.fill(0)
            episodes.restart(rows, observations, set_up)
        self._begin(self.episodes.batch.rows if rows is None else rows)
        self._show(self.episodes.batch.rows if rows is None else rows)
        if env_id is None:
            return observations, self._infos()
        return observations[rows], {name: values[rows] for name, values in self._infos().items()}

    def step(
        self, actions: Array, env_id: Any = None, *, out: Array | None = None
    ) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        episodes = require_reset(self.episodes)
        if env_id is not None:
            if out is not None:
                raise CribError("out holds every row, so it cannot go with env_id")
            return self._step_some(actions, self._read_rows(env_id))
        if self.autoreset_mode != AutoresetMode.NEXT_STEP and episodes.ended.any():
            raise NeedsReset(
                f"game {episodes.ended.argmax()} is over; "
                "call reset(options={'reset_mask': terminations})"
            )
        starting = episodes.ended.nonzero()[0] if self._max_steps or self._frames else None
        observations, rewards, illegal = episodes.step(
            actions, out=self._reused if out is None else out
        )
        terminations = episodes.ended.copy()
        infos = self._step_infos(illegal)
        truncations = self._count_step(episodes.batch.rows, starting)
        if self.autoreset_mode == AutoresetMode.SAME_STEP and episodes.ended.any():
            infos = self._restart_now(episodes.ended.nonzero()[0], observations, infos)
        return observations, rewards, terminations, truncations, infos

    def action_masks(self) -> Array:
        return require_reset(self.episodes).masks.copy()

    def state(self) -> Array:
        """For each row, where every card is: for critics, never part of an observation."""
        return require_reset(self.episodes).hidden_states()

    def view(self, row: int = 0) -> Any:
        return require_reset(self.episodes).view(row)

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Change the opponent, starting with each row's next game."""
        self.episodes.set_opponent(opponent)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A method's result or an attribute for each game, as from Gymnasium's own batches."""
        if name in self._own_attributes:
            values = self._own_attributes[name]
            return tuple(value(*args, **kwargs) if callable(value) else value for value in values)
        if name in _ATTRIBUTES:
            return (getattr(self, _ATTRIBUTES[name]),) * self.num_envs
        if name not in _METHODS:
            names = (*_METHODS, *_ATTRIBUTES, *self._own_attributes)
            raise UnknownAttribute(*unknown("method", name, names).parts)
        if name == "view":
            return tuple(self.view(row, *args, **kwargs) for row in range(self.num_envs))
        result = getattr(self, name)(*args, **kwargs)
        return (None,) * self.num_envs if result is None else tuple(result)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each game."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set one value for all the games, or from a list or tuple one for each.

        `np_random`, `render_mode` and `opponent` act on the whole batch. A name of your own is
        only kept, for `get_attr`.
        """
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise CribError(f"set_attr takes one value or {self.num_envs}, not {len(values)}")
        if name in ("np_random", "render_mode", "opponent"):
            if any(value != values[0] for value in values):
                raise CribError(f"the games of a batch share one {name}; give a single value")
            if name == "opponent":
                self.set_opponent(values[0])
            else:
                setattr(
                    self, name, values[0] if name == "np_random" else check_render_mode(values[0])
                )
        elif name in (*_METHODS, *_ATTRIBUTES, *self.episodes.argument_names):
            raise CribError(f"{name} cannot be changed; make a new batch")
        else:
            self._own_attributes[name] = values

    def close_extras(self, **kwargs: Any) -> None:
        self.episodes.close()

    def render(self) -> tuple[Any, ...]:
        if self._frames:
            frames, self._frames = self._frames, [[] for _ in self._frames]
            return tuple(frames)
        return tuple(render(view, self.render_mode) for view in self.call("view"))

    def _begin(self, rows: Array) -> None:
        """Note that these rows have started new episodes."""
        self._steps[rows] = 0
        for row in rows.tolist() if self._frames else ():
            self._frames[row] = []

    def _show(self, rows: Array) -> None:
        """Print these rows or keep their frames, in the modes that do so at every step."""
        if self.render_mode == "human" or self._frames:
            mode = str(self.render_mode).removesuffix("_list")
            for row in rows.tolist():
                frame = render(self.view(row), mode)
                if self._frames:
                    self._frames[row].append(frame)

    def _count_step(self, rows: Array, starting: Array | None) -> Array:
        """Return which of the rows just stepped have reached the limit, and end their episodes."""
        truncations = np.zeros(len(rows), np.bool_)
        if self._max_steps:
            self._steps[rows] += 1
        if starting is not None:
            self._begin(starting)
        if self._max_steps:
            truncations = self._steps[rows] >= self._max_steps
            self.episodes.ended[rows] |= truncations
        self._show(rows)
        return truncations

    def _read_rows(self, env_id: Any) -> Array:
        rows = np.atleast_1d(env_id)
        known = np.intersect1d(rows, self.episodes.batch.rows) if rows.dtype.kind in "iu" else ()
        if rows.shape != (len(known),):
            raise CribError(
                f"env_id must be distinct rows from 0 to {self.num_envs - 1}, not {brief(env_id)}"
            )
        return rows.astype(np.int64)

    def _step_some(
        self, actions: Array, rows: Array
    ) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Step some rows and answer for those alone. The caller restarts the games that end."""
        episodes = self.episodes
        if len(over := rows[episodes.ended[rows]]):
            raise NeedsReset(f"game {over[0]} is over; call reset(env_id={over.tolist()})")
        spread = np.zeros(self.num_envs, np.int64)
        spread[rows] = read_actions(actions, len(rows))
        observations, rewards, illegal = episodes.step(spread, rows)
        infos = {name: values[rows] for name, values in self._step_infos(illegal).items()}
        ended = episodes.ended[rows]
        return observations[rows], rewards[rows], ended, self._count_step(rows, None), infos

    def _step_infos(self, illegal: Array) -> dict[str, Any]:
        episodes, infos = self.episodes, self._infos()
        if np.count_nonzero(illegal) and not self._uniform_info:
            infos |= {"illegal_action": illegal, "_illegal_action": illegal.copy()}
        if self._uniform_info:
            infos["illegal_action"] = illegal
        elif len(done := episodes.ended.nonzero()[0]):
            for name, values in episodes.result_columns(done).items():
                infos[name] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
                infos[name][done], infos[f"_{name}"] = values, episodes.ended.copy()
        return infos

    def _infos(self) -> dict[str, Any]:
        episodes = self.episodes
        infos: dict[str, Any] = {"action_mask": episodes.masks.view(np.int8).copy()}
        if episodes.every_seat:
            infos |= {"to_move": episodes.observers.copy(), "rewards": episodes.rewards.copy()}
        if self._uniform_info:
            infos["illegal_action"] = np.zeros(self.num_envs, np.bool_)
            for name, values in episodes.result_columns(episodes.batch.rows).items():
                infos[name] = (values.T * episodes.ended).T
        return infos | {f"_{name}": self._every_row.copy() for name in infos}

    def _restart_now(
        self, done: Array, observations: Array, last: dict[str, Any]
    ) -> dict[str, Any]:
        """Save the finished games' final observations and infos, and restart those rows."""
        ended = self.episodes.ended.copy()
        last["action_mask"][~ended] = 0
        last |= {
            name: ended.copy() for name in ("_action_mask", "_to_move", "_rewards") if name in last
        }
        final_observations = np.empty(self.num_envs, object)
        final_observations[done] = np.fromiter(observations[done], object, len(done))
        self.episodes.restart(done, observations)
        self._begin(done)
        self._show(done)
        infos = self._infos()
        if self._uniform_info:
            infos["illegal_action"] = last["illegal_action"] & ~ended
        elif (illegal := last.get("illegal_action")) is not None:
            infos |= {"illegal_action": illegal & ~ended, "_illegal_action": illegal & ~ended}
            last |= {"illegal_action": illegal & ended, "_illegal_action": illegal & ended}
        finals = {"final_obs": final_observations, "final_info": last}
        return infos | finals | {f"_{name}": ended.copy() for name in finals}
