"""Cribbage and the pegging game for PettingZoo. Importing this module registers them there."""

from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo import AECEnv

from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice, check_options
from crib_env.engine.adapters import METADATA, NeedsReset, check_render_mode, render, require_reset
from crib_env.engine.episodes import SELF
from crib_env.engine.one_episode import OneEpisode
from crib_env.engine.spaces import unit_box
from crib_env.views import PeggingView, View


class CribbageAEC(AECEnv):  # type: ignore[misc]
    """A PettingZoo environment with an agent for each seat, named `player_0` and so on.

    Its actions and arguments are those of the Gymnasium environment `env`, but it has no opponent.
    An observation is a dict of that environment's `observation` and an int8 `action_mask`, which
    is all zero when it is another agent's turn.
    """

    metadata = METADATA | {"name": View.env, "is_parallelizable": False}

    def __init__(
        self, env: str = View.env, render_mode: str | None = None, **arguments: Any
    ) -> None:
        super().__init__()
        defaults = {"opponent": SELF, "illegal_action": "forfeit"}
        self.episodes = episodes = OneEpisode(env, **defaults | arguments)
        if not episodes.every_seat:
            raise CribError("in PettingZoo every seat is a learner; leave out opponent")
        self.rules = rules = episodes.rules
        self.metadata = self.metadata | {"name": rules.id}
        self.render_mode = check_render_mode(render_mode)
        self._seats = {f"player_{seat}": np.array([seat]) for seat in range(rules.seats)}
        self.possible_agents, self.agents = list(self._seats), list[str]()
        self.action_spaces = {agent: spaces.Discrete(rules.n_actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=unit_box(episodes.observation_size),
                action_mask=spaces.Box(0, 1, (rules.n_actions,), np.int8),
            )
            for agent in self._seats
        }
        self.state_space = unit_box(episodes.hidden_states().shape[1])

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # Ignore unknown options, because PettingZoo's API test passes a made-up option.
        known = {k: v for k, v in check_options(options).items() if k in self.rules.set_up_options}
        self.episodes.reset(seed, self.rules.read_options(known))
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._select_agent()

    def observe(self, agent: str) -> dict[str, Array]:
        episodes = require_reset(self.episodes)
        seat = self._seats[check_choice("agent", agent, self._seats)]
        games, rows, kind = episodes.batch.games, episodes.batch.rows, episodes.observation
        observations, masks = self.rules.observations.of(games, rows, kind, seat)
        return {"observation": observations[0], "action_mask": masks[0].view(np.int8)}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise NeedsReset
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:  # Only wrappers truncate.
            self._was_dead_step(action)
            return
        illegal = self.episodes.step_one(action)[-1]
        self._cumulative_rewards[mover] = 0.0
        self.infos = {agent: {} for agent in self.agents}
        if illegal:
            self.infos[mover]["illegal_action"] = True
        self.rewards = dict(zip(self.agents, self.episodes.rewards[0].tolist(), strict=True))
        self._accumulate_rewards()
        self._select_agent()

    def view(self, agent: str | None = None) -> View:
        """Return what an agent may know. By default it is the agent whose turn it is."""
        game = require_reset(self.episodes).batch.games[0]
        agent = self.agent_selection if agent is None else check_choice("agent", agent, self._seats)
        return self.rules.view(game, self.possible_agents.index(agent))

    def state(self) -> Array:
        """Return where every card is, hidden ones too. Give it to a critic, never to a policy."""
        return require_reset(self.episodes).hidden_states()[0]

    def render(self) -> Any:
        """Show the table as it is seen by the agent whose turn it is."""
        return render(self.view(), self.render_mode)

    def close(self) -> None:
        self.episodes.close()

    def _select_agent(self) -> None:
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
