"""A batch of episodes for one learner: all of an environment but the library it answers to."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from crib_env.checks import CribError, brief, check_choice, check_int, check_options, unknown
from crib_env.core.batch import Outputs, pick_for_games
from crib_env.core.chance import LINEUP
from crib_env.core.kernel import Array
from crib_env.core.records import CALLER, START
from crib_env.games import rules_class
from crib_env.games.base import OBSERVATIONS, SetUp
from crib_env.illegal import Umpire
from crib_env.players.specs import Spec, resolve
from crib_env.table import Table

MAX_BATCH = 1 << 20
_SEATING = ("opponent", "partner", "phase", "delegate")
_MAX_SKIPS = 1000
_FLOAT32 = np.dtype(np.float32)  # Quicker to allocate by than the scalar type.


class Episodes:
    """The learner sits in seat 0 of every game.

    After `reset` and `step`, `masks` and `ended` describe each row. They are written again by the
    next call, so adapters hand out copies. Observations are new arrays.
    """

    def __init__(
        self,
        env_id: str,
        n: int,
        observation: str = "raw",
        illegal_action: str = "forfeit",
        **arguments: Any,
    ) -> None:
        description = rules_class(env_id)
        own = [field.name for field in fields(description)]
        self.rules = description(**{k: v for k, v in arguments.items() if k in own})
        known = [*own, "observation", "illegal_action", *(_SEATING if self.rules.seats > 1 else ())]
        for name in arguments:
            check_choice(f"{self.rules.id} argument", name, known)
        self.observation = check_choice("observation", observation, OBSERVATIONS)
        self._umpire = Umpire(illegal_action)
        self.n = n = check_int("the number of environments", n, 1, MAX_BATCH)
        self.observation_size = self.rules.observation_sizes[observation]
        self._shape = n, self.observation_size
        self.table = Table(self.rules, n)
        self.masks = np.zeros((n, self.rules.n_actions), np.bool_)
        self.ended = np.ones(n, np.bool_)
        self.earned = np.zeros(n)
        """Each row's return so far."""
        self.running = False
        self._paid = np.zeros(n)
        self._one_move = np.zeros(1, np.int64)
        self._seeded = False
        self._lineup = np.full((4, 2), CALLER)
        self._opponents: Array | None = None
        self._opponent_seats = np.zeros((4, 2), np.bool_)
        if self.rules.seats > 1:
            self._arrange(**{k: v for k, v in arguments.items() if k in _SEATING})

    def _arrange(
        self,
        opponent: Spec | Sequence[Spec] = "heuristic",
        partner: Spec | None = None,
        phase: str | None = None,
        delegate: Spec | None = None,
    ) -> None:
        self._opponent_seats[1:] = True
        if partner is not None:
            if self.rules.seats != 4:
                raise CribError("partner needs players=4, where opposite seats play together")
            self._lineup[2], self._opponent_seats[2] = self._admit(partner), False
        if phase is not None:
            other = 1 - self.rules.phases.index(check_choice("phase", phase, self.rules.phases))
            self._lineup[0, other] = self._admit("heuristic" if delegate is None else delegate)
        elif delegate is not None:
            raise CribError('delegate plays the other phase, so it needs phase="discard" or "peg"')
        self.set_opponent(opponent)

    def _admit(self, spec: Spec) -> int:
        return self.table.admit(resolve(spec, self.rules))

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Play this opponent, or one drawn from this list, from each row's next game."""
        if self.rules.seats == 1:
            raise CribError(f"{self.rules.id} is a solitaire and has no opponent")
        specs: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
        if not specs:
            raise CribError("the list of opponents is empty; give at least one")
        self._opponents = np.array([self._admit(spec) for spec in specs])
        self._lineups = np.where(self._opponent_seats, self._opponents[:, None, None], self._lineup)
        self.table.dismiss_all_but(self._lineups.ravel().tolist())

    def read_options(self, options: Mapping[str, Any] | None) -> SetUp | None:
        for name in check_options(options):
            if name not in self.rules.set_up_options:
                raise unknown("reset option", name, self.rules.set_up_options)
        return self.rules.read_set_up(options) if options else None

    def reset(
        self, seed: int | None = None, set_up: SetUp | None = None, stream: str = "play"
    ) -> Array:
        """Start a game in every row: the first of the seed's, or without a seed the next."""
        if seed is not None or not self._seeded:
            self.table.seed(seed, stream)
            self._seeded = True
        observations = np.empty(self._shape, _FLOAT32)
        self.restart(self.table.rows, observations, set_up)
        return observations

    def restart(self, rows: Array, observations: Array, set_up: SetUp | None = None) -> None:
        """Start the next game in some rows, and write their first observations."""
        self.running = False  # Stays so if an opponent fails, which leaves a game half stepped.
        self._paid[rows] = 0
        # With a phase delegated, a game can end before the learner's first decision.
        for _ in range(_MAX_SKIPS):
            self.table.shuffle(rows, set_up)
            if self._opponents is not None:
                picks = pick_for_games(self.table.games, rows, LINEUP, len(self._lineups))
                self.table.games["seated"][rows] = self._lineups[picks]
            self.table.step(rows, np.full(len(rows), START), self._outputs(observations))
            rows = rows[self.ended[rows]]
            if not len(rows):
                self.running = True
                return
        raise CribError("with these options the game always ends before the learner's first move")

    def step(self, actions: Any, rows: Array | None = None) -> tuple[Array, Array, Array]:
        """Play `rows`, by default all. Returns observations, rewards and illegal-action flags.

        Observations of other rows are left unwritten, and their actions are not looked at.
        """
        moves = self._read_actions(actions, rows)
        rows = self.table.rows if rows is None else rows
        illegal = np.zeros(self.n, np.bool_)
        allowed = self.masks[rows, moves]
        if not allowed.all():
            row, action = rows[allowed.argmin()], moves[allowed.argmin()]
            moves[~allowed] = self._umpire.rule_on(action, self.masks[row], f" in game {row}")
            illegal[rows] = ~allowed
        observations = self._play(rows, moves)
        rewards = np.zeros(self.n)
        rewards[rows] = self.earned[rows] - self._paid[rows]
        self._paid += rewards
        return observations, rewards, illegal

    def step_one(self, action: Any) -> tuple[Array, float, bool]:
        """`step` for a batch of one, without the cost of array arithmetic."""
        if type(action) is not int or not 0 <= action < self.rules.n_actions:
            action = check_int("an action", action, 0, self.rules.n_actions - 1)
        illegal = not self.masks.item(action)
        self._one_move[0] = self._umpire.rule_on(action, self.masks[0]) if illegal else action
        observations = self._play(self.table.rows, self._one_move)
        paid = self._paid.item()
        self._paid[0] = earned = self.earned.item()
        return observations[0], earned - paid, illegal

    def observe(self) -> Array:
        """Every row's present observation."""
        table = self.table
        return self.rules.observe(table.games, table.rows, self.observation, 0 * table.rows)[0]

    def results(self, rows: Array) -> list[dict[str, Any]]:
        """The last step's info for each of some finished rows, in plain Python values."""
        columns = {
            name: list(map(tuple, column.tolist())) if column.ndim > 1 else column.tolist()
            for name, column in self.rules.results(self.table.games, rows).items()
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def view(self, row: int = 0) -> Any:
        game = self.table.games[check_int("the row", row, 0, self.n - 1)]
        return self.rules.view(game)

    def _outputs(self, observations: Array) -> Outputs:
        return observations, self.masks, self.earned, self.ended

    def _play(self, rows: Array, moves: Array) -> Array:
        observations = np.empty(self._shape, _FLOAT32)
        self.running = False
        self.table.step(rows, moves, self._outputs(observations))
        self.running = True
        return observations

    def _read_actions(self, actions: Any, rows: Array | None) -> Array:
        try:
            array = np.asarray(actions)
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.dtype.kind not in "iu" or array.shape != (self.n,):
            raise CribError(f"actions must be {self.n} integers, one a game, not {brief(actions)}")
        chosen = array if rows is None else array[rows]
        for extreme in (chosen.min(initial=0), chosen.max(initial=0)):
            check_int("an action", int(extreme), 0, self.rules.n_actions - 1)
        return chosen.astype(np.int64)
