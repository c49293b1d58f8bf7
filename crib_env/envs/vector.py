"""The native batch as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crib_env.checks import CribError, check_choice, check_int, check_options
from crib_env.core.kernel import Array
from crib_env.engine.adapters import (
    METADATA,
    NeedsReset,
    check_render_mode,
    render,
    running,
    unit_box,
)
from crib_env.engine.episodes import Episodes
from crib_env.players.specs import Spec

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}


class CribVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games stepped by one compiled call, as `gym.make_vec(id, num_envs=n)` gives them.

    It takes the arguments of the single environment, and `autoreset_mode`. One seed serves the
    whole batch, and row 0 plays the games that a single environment would.
    """

    metadata = METADATA

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[check_choice("autoreset_mode", autoreset_mode, _MODES)]
        self.autoreset_mode = autoreset_mode
        self.metadata = {**METADATA, "autoreset_mode": autoreset_mode}
        self.render_mode = check_render_mode(render_mode)
        self.episodes = Episodes(env_id, num_envs, **arguments)
        self.num_envs = self.episodes.n
        self.single_observation_space = unit_box(self.episodes.observation_size)
        self.single_action_space = spaces.Discrete(self.episodes.rules.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        options = check_options(options)
        chosen = options.pop("reset_mask", None)
        set_up = self.episodes.rules.read_options(options)
        seed = None if seed is None else check_int("seed (one for the whole batch)", seed, 0)
        if chosen is None:
            super().reset(seed=seed)
            return self.episodes.reset(seed, set_up), self._infos()
        chosen = np.asarray(chosen)
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise CribError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        episodes, rows = running(self.episodes), np.flatnonzero(chosen)
        if seed is not None:
            episodes.batch.seed(seed, rows=rows)
        observations = episodes.observe()
        episodes.rewards = np.zeros_like(episodes.rewards)
        episodes.restart(rows, observations, set_up)
        return observations, self._infos()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        episodes = running(self.episodes)
        resting = np.flatnonzero(episodes.ended)
        if len(resting) and self.autoreset_mode != AutoresetMode.NEXT_STEP:
            raise NeedsReset(
                f"game {resting[0]} is over; call reset(options={{'reset_mask': terminations}})"
            )
        live = np.flatnonzero(~episodes.ended) if len(resting) else None
        observations, rewards, illegal = episodes.step(actions, live)
        if len(resting):
            episodes.restart(resting, observations)
        terminations = episodes.ended.copy()
        infos = self._infos()
        if illegal.any():
            infos |= {"illegal_action": illegal, "_illegal_action": illegal.copy()}
        if len(done := np.flatnonzero(terminations)):
            for name, values in episodes.result_columns(done).items():
                infos[name] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
                infos[name][done], infos[f"_{name}"] = values, terminations.copy()
            if self.autoreset_mode == AutoresetMode.SAME_STEP:
                infos = self._restart_now(done, observations, infos)
        return observations, rewards, terminations, np.zeros(self.num_envs, np.bool_), infos

    def action_masks(self) -> Array:
        return running(self.episodes).masks.copy()

    def state(self) -> Array:
        """For each row, where every card is: for critics, never part of an observation."""
        return running(self.episodes).hidden_states()

    def view(self, row: int = 0) -> Any:
        return running(self.episodes).view(row)

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Acts from each row's next game."""
        self.episodes.set_opponent(opponent)

    def call(self, name: str, *args: Any) -> tuple[Any, ...]:
        """One result for each game, as from Gymnasium's own vector environments."""
        check_choice("method", name, ("action_masks", "render", "set_opponent", "state", "view"))
        if name == "view":
            return tuple(map(self.view, range(self.num_envs)))
        result = getattr(self, name)(*args)
        return (None,) * self.num_envs if result is None else tuple(result)

    def render(self) -> tuple[Any, ...]:
        return tuple(
            render(self.episodes.rules, view, self.render_mode) for view in self.call("view")
        )

    def _infos(self) -> dict[str, Any]:
        episodes = self.episodes
        infos = {"action_mask": episodes.masks.view(np.int8).copy()}
        if episodes.every_seat:
            infos |= {"to_move": episodes.observers(), "rewards": episodes.rewards.copy()}
        return infos | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in infos}

    def _restart_now(
        self, done: Array, observations: Array, last: dict[str, Any]
    ) -> dict[str, Any]:
        """Put the finished games' last observations and infos aside, and begin their next."""
        ended = self.episodes.ended.copy()
        last["action_mask"][:] = 0
        last |= {
            name: ended.copy() for name in ("_action_mask", "_to_move", "_rewards") if name in last
        }
        final_observations = np.full(self.num_envs, None, object)
        for row in done:
            final_observations[row] = observations[row].copy()
        self.episodes.restart(done, observations)
        infos = self._infos()
        if (illegal := last.get("illegal_action")) is not None:
            infos |= {"illegal_action": illegal & ~ended, "_illegal_action": illegal & ~ended}
            last |= {"illegal_action": illegal & ended, "_illegal_action": illegal & ended}
        finals = {"final_obs": final_observations, "final_info": last}
        return infos | finals | {f"_{name}": ended.copy() for name in finals}
