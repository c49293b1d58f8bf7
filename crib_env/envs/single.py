"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from crib_env.arrays import Array
from crib_env.checks import CribError, check_flag, check_options
from crib_env.engine.adapters import Adapter, NeedsReset, check_render_mode, render
from crib_env.engine.one_episode import OneEpisode
from crib_env.engine.spaces import SELF_PLAY_REFUSAL, marked_spaces
from crib_env.engine.training_record import TrainingRecord, note_learner
from crib_env.envs.seeding import Seeding


class CribEnv(Adapter, Seeding, gymnasium.Env[Array, np.int64]):
    """Any of the games, as `gym.make(id, **arguments)` gives it.

    ## Actions
    `Discrete(n)`, of which `action_masks()` and `info["action_mask"]` give the legal ones.
    In `Cribbage-v0`, 0-14 throw a pair of the sorted hand (0-4 one card, with three or four
    players) and 15-27 lay a rank. In the solitaires an action is a discard or a place.

    ## Observations
    A flat float32 `Box` in [0, 1], which `crib_env.decode` splits into named parts.

    ## Rewards
    Points as they are scored, less the other side's; or ±1 at the end with `reward="win"`.

    ## Arguments
    `observation` ("raw", "features", "lookahead" or "compact"), `illegal_action` ("substitute",
    "forfeit" or "raise"), `uniform_info`, `render_mode`, and each game's own: see
    docs/environments.md.
    """

    episodes: OneEpisode

    def __init__(
        self,
        env_id: str,
        render_mode: str | None = None,
        uniform_info: bool = False,
        **arguments: Any,
    ) -> None:
        self._uniform_info = check_flag("uniform_info", uniform_info)
        self.render_mode = check_render_mode(render_mode)
        self.episodes = OneEpisode(env_id, **arguments)
        self.observation_space, self.action_space = marked_spaces(self.episodes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        # Searching the call stack for an SB3 model is slow, so skip it if an episode just ended.
        if not (self.episodes.running and self.episodes.ended.item()):
            self._check_learner()
        options = check_options(options)
        options.pop("minari_autoseed", None)  # Minari's recorder passes this option of its own.
        set_up = self.episodes.rules.read_options(options) if options else None
        observation = self.episodes.reset(self._seed_for_reset(seed), set_up)[0]
        if self.render_mode == "human":
            self.render()
        mask = self.episodes.masks[0].astype(np.int8)
        return observation, {"action_mask": mask, **self._extras()}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        episodes = self.episodes
        if not episodes.running or episodes.ended.item():
            raise NeedsReset
        observation, mask, reward, ended, illegal = episodes.step_one(action)
        info: dict[str, Any] = {"action_mask": mask}
        if episodes.every_seat or self._uniform_info:
            info |= self._extras()
        if illegal:
            info["illegal_action"] = True
        if ended and not self._uniform_info:
            info |= episodes.results(episodes.batch.rows)[0]
        if self.render_mode == "human":
            self.render()
        return observation, reward, ended, False, info

    def action_masks(self) -> Array:
        return super().action_masks()[0]

    def state(self) -> Array:
        return super().state()[0]

    def render(self) -> Any:
        return render(self.view(), self.render_mode)

    def close(self) -> None:
        self.episodes.close()

    def _check_learner(self) -> None:
        model = note_learner(self)
        is_stock = type(model).__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        # Stable-Baselines3's own algorithms cannot learn from self-play. A user's subclass or
        # wrapper might separate each player's transitions, so self-play is allowed with those.
        if self.episodes.every_seat and is_stock and not TrainingRecord.of_env(model.env).wrappers:
            raise CribError(SELF_PLAY_REFUSAL)

    def _extras(self) -> dict[str, Any]:
        """Return the keys that self-play and `uniform_info` add to every info."""
        episodes = self.episodes
        info: dict[str, Any] = {}
        if episodes.every_seat:
            info |= {"to_move": episodes.observers.item(), "rewards": episodes.rewards[0].copy()}
        if self._uniform_info:
            info["illegal_action"] = False
            info |= {name: column[0] for name, column in episodes.padded_results().items()}
        return info
