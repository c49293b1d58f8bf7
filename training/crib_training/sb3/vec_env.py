"""A batch of our compiled games as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Wrapper
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, tile_images

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice, check_int
from crib_env.engine import Episodes
from crib_env.engine.adapters import METADATA, Adapter, check_render_mode, render, require_reset
from crib_env.engine.spaces import SELF_PLAY_REFUSAL, marked_spaces
from crib_env.engine.training_record import note_learner
from crib_env.ids import split_id

_METHODS = "action_masks", "render", "set_opponent", "state", "view"


def make_vec_env(
    env_id: str = "Cribbage-v0",
    n_envs: int = 1,
    seed: int | None = None,
    render_mode: str | None = None,
    **kwargs: Any,
) -> "CribVecEnv":
    """Create a Stable-Baselines3 `VecEnv` that steps all its games in one compiled call.

    Args:
        env_id: The game's environment id.
        n_envs: The number of games.
        seed: One seed for the whole batch.
        render_mode: None, "ansi", "human" or "rgb_array".
        **kwargs: The environment's arguments, as for `gym.make`.
    """
    game, defaults = split_id(env_id)
    env = CribVecEnv(Episodes(game, n_envs, **defaults | kwargs), render_mode)
    if seed is not None:
        env.seed(seed)
    return env


class CribVecEnv(Adapter, VecEnv):
    """A `VecEnv` that restarts a game as it ends, and reports its return as `Monitor` does."""

    def __init__(self, episodes: Episodes, render_mode: str | None = None) -> None:
        if episodes.every_seat:
            raise CribError(SELF_PLAY_REFUSAL)
        self.episodes = episodes
        self.render_mode = check_render_mode(render_mode)
        super().__init__(episodes.n, *marked_spaces(episodes))
        self.metadata, self.spec = dict(METADATA), gymnasium.spec(episodes.rules.id)
        self._lengths = np.zeros(episodes.n, np.int64)
        self._made_at = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Set one seed for the whole batch, for the next reset. Each game gets its own cards.

        With None, the seed comes from NumPy's global generator, as in Stable-Baselines3's classes.
        """
        seed = super().seed()[0] if seed is None else seed
        self._seeds = [check_int("seed", seed, 0)] * self.num_envs
        return self._seeds

    def reset(self) -> Array:
        note_learner(self)
        options, seed = self._options, self._seeds[0]
        self._reset_options()
        if any(row_options != options[0] for row_options in options):
            raise CribError("the batch takes one dict of reset options for all its games")
        observations = self.episodes.reset(seed, self.episodes.rules.read_options(options[0]))
        self._reset_seeds()
        self._lengths[:] = 0
        self.reset_infos = [{"action_mask": mask} for mask in self.episodes.masks.astype(np.int8)]
        if self.render_mode == "human":
            self.render()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        episodes = require_reset(self.episodes)
        observations, rewards, illegal = episodes.step(self._actions)
        dones = episodes.ended.copy()
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"action_mask": m} for m in episodes.masks.astype(np.int8)]
        for row in np.flatnonzero(illegal).tolist():
            infos[row]["illegal_action"] = True
        if len(done := np.flatnonzero(dones)):
            elapsed = round(time.time() - self._made_at, 6)
            returns, lengths = episodes.returns[done, 0].tolist(), self._lengths[done].tolist()
            endings = zip(episodes.results(done), observations[done], returns, lengths, strict=True)
            for row, (results, last, total, length) in zip(done.tolist(), endings, strict=True):
                infos[row] |= results
                infos[row]["terminal_observation"] = last
                infos[row]["TimeLimit.truncated"] = False
                infos[row]["episode"] = {"r": total, "l": length, "t": elapsed}
            self._lengths[done] = 0
            episodes.restart(done, observations)
            for row, mask in zip(done.tolist(), episodes.masks[done].view(np.int8), strict=True):
                self.reset_infos[row] = {"action_mask": mask}
        if self.render_mode == "human":
            self.render()
        return observations, rewards.astype(np.float32), dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        rows = list(self._get_indices(indices))
        match check_choice("method", method_name, _METHODS):
            case "action_masks" | "state":
                return getattr(self, method_name)()[rows]
            case "view":
                return list(map(self.view, rows))
            case "render":
                return [render(self.view(row), self.render_mode) for row in rows]
        if sorted(rows) != list(range(self.num_envs)):
            raise CribError("set_opponent acts on the whole batch; to mix opponents, pass a list")
        self.set_opponent(*args, **kwargs)
        return [None] * len(rows)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise CribError(
            f"the batch has no settable {attr_name!r}; to change opponents, "
            "call env_method('set_opponent', spec)"
        )

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array]:
        return [render(view, "rgb_array") for view in self.env_method("view")]

    def render(self, mode: str | None = None) -> Any:
        """Render all the games, as one tiled picture or one text."""
        mode = mode or self.render_mode
        frames = [render(view, mode) for view in self.env_method("view")]
        if mode == "rgb_array":
            return tile_images(frames)
        return "\n\n".join(frames) if mode == "ansi" else None

    def close(self) -> None:
        self.episodes.close()
