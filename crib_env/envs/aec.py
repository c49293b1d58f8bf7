"""Cribbage and the pegging game for PettingZoo. Importing this module registers them there."""

from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo import AECEnv

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice, check_options
from crib_env.engine.adapters import (
    METADATA,
    NeedsReset,
    check_render_mode,
    render,
    require_reset,
)
from crib_env.engine.episodes import SELF
from crib_env.engine.one_episode import OneEpisode
from crib_env.engine.spaces import unit_box
from crib_env.views import PeggingView, View


class CribbageAEC(AECEnv):  # type: ignore[misc]
    """Every seat is an agent, `player_0` and on, with the actions of the Gymnasium `env`.

    An observation is a dict of that environment's `observation` and an int8 `action_mask`, which
    is all zero off turn. The arguments are that environment's too, without those that seat others.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        **METADATA,
        "name": "Cribbage-v0",
        "is_parallelizable": False,
    }

    def __init__(
        self,
        observation: str = "raw",
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        env: str = View.env,
        skip_forced: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__()
        arguments.setdefault("opponent", SELF)
        self.episodes = OneEpisode(
            env,
            observation=observation,
            illegal_action=illegal_action,
            skip_forced=skip_forced,
            **arguments,
        )
        self.rules = rules = self.episodes.rules
        if not self.episodes.every_seat:
            raise CribError("in PettingZoo every seat is a learner; leave out opponent")
        self.metadata = self.metadata | {"name": rules.id}
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.seats)]
        self.agents: list[str] = []
        self.action_spaces = {
            agent: spaces.Discrete(rules.n_actions) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=unit_box(rules.observations.sizes[observation]),
                action_mask=spaces.Box(0, 1, (rules.n_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.state_space = unit_box(self.episodes.hidden_states().shape[1])
        self._seats = {agent: np.array([seat]) for seat, agent in enumerate(self.possible_agents)}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # Unknown options are ignored, because PettingZoo's own checker passes one.
        set_up = self.rules.read_set_up(check_options(options))
        self.episodes.reset(seed, set_up)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._hand_over()

    def observe(self, agent: str) -> dict[str, Array]:
        batch, seat = (
            require_reset(self.episodes).batch,
            self._seats[check_choice("agent", agent, self._seats)],
        )
        observations, masks = self.rules.observations.of(
            batch.games, batch.rows, self.episodes.observation, seat
        )
        return {"observation": observations[0], "action_mask": masks[0].view(np.int8)}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise NeedsReset
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:  # A wrapper may truncate.
            self._was_dead_step(action)
            return
        illegal = self.episodes.step_one(action)[-1]
        self._cumulative_rewards[mover] = 0.0
        self.infos = {agent: {} for agent in self.agents}
        if illegal:
            self.infos[mover]["illegal_action"] = True
        self.rewards = dict(zip(self.agents, self.episodes.rewards[0].tolist(), strict=True))
        self._accumulate_rewards()
        self._hand_over()

    def view(self, agent: str | None = None) -> View:
        """What an agent may know; by default the one selected."""
        game = require_reset(self.episodes).batch.games[0]
        agent = self.agent_selection if agent is None else check_choice("agent", agent, self._seats)
        return self.rules.view(game, self.possible_agents.index(agent))

    def state(self) -> Array:
        """A flag for each card in each seat's hand, in the crib and as starter: for critics."""
        return require_reset(self.episodes).hidden_states()[0]

    def render(self) -> Any:
        """The table as the selected agent sees it."""
        return render(self.view(), self.render_mode)

    def close(self) -> None:
        self.episodes.close()

    def _hand_over(self) -> None:
        episodes = self.episodes
        self.agent_selection: str = self.agents[episodes.observers.item()]
        if episodes.ended.item():
            self.terminations = dict.fromkeys(self.agents, True)
            for seat, agent in enumerate(self.agents):
                self.infos[agent] |= episodes.results(episodes.batch.rows, seat)[0]
        if self.render_mode == "human":
            self.render()


# Older releases of PettingZoo have no registry.
for _id in (View.env, PeggingView.env) if hasattr(pettingzoo, "register") else ():
    pettingzoo.register(
        "aec", _id, entry_point="crib_env.envs.aec:CribbageAEC", kwargs={"env": _id}
    )
