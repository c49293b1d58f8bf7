"""Cribbage as a PettingZoo game. Importing this module registers it as "Cribbage-v0" there."""

from typing import Any, ClassVar

import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo import AECEnv

from crib_env.checks import check_choice, check_int, check_options
from crib_env.core.cribbage import earned
from crib_env.core.kernel import Array
from crib_env.envs.adapter import METADATA, NeedsReset, check_render_mode, render, unit_box
from crib_env.games import make_rules
from crib_env.games.base import OBSERVATIONS
from crib_env.illegal import Umpire
from crib_env.table import Table
from crib_env.views import View


class CribbageAEC(AECEnv):  # type: ignore[misc]
    """Every seat is an agent, `player_0` and on, with the actions of `Cribbage-v0`.

    An observation is a dict of that environment's `observation` and an int8 `action_mask`, which
    is all zero off turn. The arguments are that environment's too, without those that seat others.
    """

    metadata: ClassVar = {**METADATA, "name": "Cribbage-v0", "is_parallelizable": False}

    def __init__(
        self,
        observation: str = "raw",
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__()
        self.rules = rules = make_rules(View.env, **arguments)
        self.observation = check_choice("observation", observation, OBSERVATIONS)
        self._umpire = Umpire(illegal_action)
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.seats)]
        self.agents: list[str] = []
        self.action_spaces = {
            agent: spaces.Discrete(rules.n_actions) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=unit_box(rules.observation_sizes[observation]),
                action_mask=spaces.Box(0, 1, (rules.n_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self._table = Table(rules, 1)
        self.state_space = unit_box(len(rules.hidden_state(self._table.games[0])))
        self._seats = {agent: np.array([seat]) for seat, agent in enumerate(self.possible_agents)}
        self._begun = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # Unknown options are ignored, because PettingZoo's own checker passes one.
        set_up = self.rules.read_set_up(check_options(options))
        if seed is not None or not self._begun:
            self._table.seed(seed)
        self._table.start(self._table.rows, set_up)
        self._begun = True
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self._paid = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._hand_over()

    def observe(self, agent: str) -> dict[str, Array]:
        table, seat = self._running(), self._seats[check_choice("agent", agent, self._seats)]
        observations, masks = self.rules.observe(table.games, table.rows, self.observation, seat)
        return {"observation": observations[0], "action_mask": masks[0].view(np.int8)}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise NeedsReset
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        table = self._table
        action = check_int("an action", action, 0, self.rules.n_actions - 1)
        mask = self.rules.observe(table.games, table.rows, None, self._seats[mover])[1][0]
        move = action if mask[action] else self._umpire.rule_on(action, mask)
        table.step(table.rows, np.array((move,)))
        game = table.games[0]
        self._cumulative_rewards[mover] = 0.0
        self.infos = {agent: {} for agent in self.agents}
        if move != action:
            self.infos[mover]["illegal_action"] = True
        for seat, agent in enumerate(self.agents):
            total = earned(game, seat)
            self.rewards[agent], self._paid[agent] = total - self._paid[agent], total
        self._accumulate_rewards()
        self._hand_over()

    def view(self, agent: str | None = None) -> View:
        """What an agent may know; by default the one selected."""
        game = self._running().games[0]
        agent = self.agent_selection if agent is None else check_choice("agent", agent, self._seats)
        return self.rules.view(game, self.possible_agents.index(agent))

    def state(self) -> Array:
        """A flag for each card in each seat's hand, in the crib and as starter: for critics."""
        return self.rules.hidden_state(self._running().games[0])

    def render(self) -> Any:
        """The table as the selected agent sees it."""
        return render(self.rules, self.view(), self.render_mode)

    def close(self) -> None:
        pass

    def _hand_over(self) -> None:
        game = self._table.games[0]
        if game["over"]:
            self.terminations = dict.fromkeys(self.agents, True)
            for seat, agent in enumerate(self.agents):
                results = self.rules.results(self._table.games, self._table.rows, seat)
                self.infos[agent]["is_success"] = bool(results["is_success"][0])
                self.infos[agent]["scores"] = tuple(results["scores"][0].tolist())
        else:
            self.agent_selection: str = self.agents[game["to_move"]]
        if self.render_mode == "human":
            self.render()

    def _running(self) -> Table:
        if not self._begun:
            raise NeedsReset
        return self._table


pettingzoo.register("aec", View.env, entry_point="crib_env.envs.aec:CribbageAEC")
