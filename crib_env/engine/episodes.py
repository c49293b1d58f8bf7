"""A batch of episodes for one learner: all of an environment but the library it answers to."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from crib_env.checks import CribError, brief, check_choice, check_flag, check_int, unknown
from crib_env.core.batch import Outputs, pick_for_games
from crib_env.core.kernel import Array
from crib_env.core.rng import LINEUP
from crib_env.core.state import CALLER, START
from crib_env.engine.batch import GameBatch
from crib_env.engine.illegal_actions import IllegalActionRule
from crib_env.games import rules_class
from crib_env.games.base import OBSERVATIONS, SetUp
from crib_env.players.specs import Spec, resolve

MAX_BATCH = 1 << 20
_COMMON = ("observation", "illegal_action", "reward", "skip_forced")
_SEATING = ("opponent", "partner", "phase", "delegate")
SELF = "self"
"""As the opponent: the caller plays every seat."""
_MAX_SKIPS = 1000
_FLOAT32 = np.dtype(np.float32)  # Quicker to allocate by than the scalar type.


class UnexpectedArgument(CribError, TypeError):
    """Libraries such as TorchRL offer arguments, and know a refusal by Python's own words."""


class Episodes:
    """The learner sits in seat 0 of every game, or against SELF in all of them.

    After `reset` and `step`, `masks` and `ended` describe each row. They are written again by the
    next call, so adapters hand out copies. Observations are new arrays.
    """

    def __init__(
        self,
        env_id: str,
        n: int,
        observation: str = "raw",
        illegal_action: str = "forfeit",
        skip_forced: bool = False,
        **arguments: Any,
    ) -> None:
        description = rules_class(env_id)
        own = [field.name for field in fields(description)]
        self.rules = description(**{k: v for k, v in arguments.items() if k in own})
        self.every_seat = every_seat = is_self(arguments.get("opponent"))
        if every_seat and self.rules.seats == 1:
            raise CribError(f"{self.rules.id} is a solitaire: it has one seat, and no self-play")
        known = dict.fromkeys([*own, *_COMMON, *(_SEATING if self.rules.seats > 1 else ())])
        for name in arguments:
            if name not in known:
                cause = unknown(f"{self.rules.id} argument", name, known)
                raise UnexpectedArgument(f"unexpected keyword argument {brief(name)}: {cause}")
        self.argument_names = tuple(known)
        self.observation = check_choice("observation", observation, OBSERVATIONS)
        self._illegal_actions = IllegalActionRule(illegal_action)
        self.n = n = check_int("the number of environments", n, 1, MAX_BATCH)
        self.observation_size = self.rules.observation_sizes[observation]
        self._shape = n, self.observation_size
        self.batch = GameBatch(self.rules, n)
        self.batch.games["skip_forced"] = check_flag("skip_forced", skip_forced)
        if "reward" not in own:
            reward = check_choice(
                "reward", arguments.get("reward", "points"), ("points", "expected")
            )
            self.batch.games["expected"] = reward == "expected"
        self.masks = np.zeros((n, self.rules.n_actions), np.bool_)
        self.ended = np.ones(n, np.bool_)
        self.returns = np.zeros((n, self.rules.seats if every_seat else 1))
        """By row and the learner's seat, the return so far."""
        self.rewards = np.zeros_like(self.returns)
        """Likewise, what `step` last paid."""
        self.running = False
        self._paid = np.zeros_like(self.returns)
        self._one_move = np.zeros(1, np.int64)
        self._seeded = False
        self._lineup = np.full((4, 2), CALLER)
        self._opponents: Array | None = None
        self._opponent_seats = np.zeros((4, 2), np.bool_)
        self.phase: str | None = None
        self.delegate: Spec | None = None
        """If the learner plays only `phase`, who plays the other."""
        if every_seat:
            for name in _SEATING[1:]:
                if arguments.get(name) is not None:
                    raise CribError(
                        f'opponent="self" plays every seat in every phase; leave out {name}'
                    )
        elif self.rules.seats > 1:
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
            self._lineup[2], self._opponent_seats[2] = self._register(partner), False
        if phase is not None:
            if len(self.rules.phases) == 1:
                raise CribError(f"{self.rules.id} has only one phase; leave out phase")
            other = 1 - self.rules.phases.index(check_choice("phase", phase, self.rules.phases))
            self.phase, self.delegate = phase, "heuristic" if delegate is None else delegate
            self._lineup[0, other] = self._register(self.delegate)
        elif delegate is not None:
            raise CribError('delegate plays the other phase, so it needs phase="discard" or "peg"')
        self.set_opponent(opponent)

    def _register(self, spec: Spec) -> int:
        return self.batch.seating.register(resolve(spec, self.rules))

    def set_opponent(self, opponent: Spec | Sequence[Spec]) -> None:
        """Play this opponent, or one drawn from this list, from each row's next game."""
        if self.rules.seats == 1:
            raise CribError(f"{self.rules.id} is a solitaire and has no opponent")
        specs: Any = opponent if isinstance(opponent, list | tuple) else [opponent]
        if self.every_seat or any(map(is_self, specs)):
            raise CribError(
                'opponent="self" stands alone and cannot be changed; make a new environment'
            )
        if not specs:
            raise CribError("the list of opponents is empty; give at least one")
        self._opponents = np.array([self._register(spec) for spec in specs])
        self._lineups = np.where(self._opponent_seats, self._opponents[:, None, None], self._lineup)
        seated = np.unique(self.batch.games["seated"])
        self.batch.seating.keep_only({*self._lineups.ravel().tolist(), *seated.tolist()})

    def reset(
        self, seed: int | None = None, set_up: SetUp | None = None, stream: str = "play"
    ) -> Array:
        """Start a game in every row: the first of the seed's, or without a seed the next."""
        if seed is not None or not self._seeded:
            self.batch.seed(seed, stream)
            self._seeded = True
        observations = np.empty(self._shape, _FLOAT32)
        self.rewards = np.zeros_like(self.returns)
        self.restart(self.batch.rows, observations, set_up)
        return observations

    def restart(self, rows: Array, observations: Array, set_up: SetUp | None = None) -> None:
        """Start the next game in some rows, and write their first observations."""
        self.running = False  # Stays so if an opponent fails, which leaves a game half stepped.
        self._paid[rows] = 0
        # With a phase delegated or forced moves skipped, a game may hold no decision.
        for _ in range(_MAX_SKIPS):
            self.batch.shuffle(rows, set_up)
            if self._opponents is not None:
                picks = pick_for_games(self.batch.games, rows, LINEUP, len(self._lineups))
                self.batch.games["seated"][rows] = self._lineups[picks]
            self.batch.step(rows, np.full(len(rows), START), self._outputs(observations))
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
        rows = self.batch.rows if rows is None else rows
        illegal = np.zeros(self.n, np.bool_)
        allowed = self.masks[rows, moves]
        if not allowed.all():
            row, action = rows[allowed.argmin()], moves[allowed.argmin()]
            moves[~allowed] = self._illegal_actions.replace(
                action, self.masks[row], f" in game {row}"
            )
            illegal[rows] = ~allowed
        movers = self.observers() if self.every_seat else None
        observations = self._play(rows, moves)
        self.rewards = np.zeros_like(self.returns)
        self.rewards[rows] = self.returns[rows] - self._paid[rows]
        self._paid[rows] = self.returns[rows]
        rewards = self.rewards[:, 0] if movers is None else self.rewards[self.batch.rows, movers]
        return observations, rewards, illegal

    def step_one(self, action: Any) -> tuple[Array, float, bool]:
        """`step` for a batch of one, without the cost of array arithmetic."""
        if type(action) is not int or not 0 <= action < self.rules.n_actions:
            action = check_int("an action", action, 0, self.rules.n_actions - 1)
        illegal = not self.masks.item(action)
        self._one_move[0] = (
            self._illegal_actions.replace(action, self.masks[0]) if illegal else action
        )
        mover = self.batch.games["observer"].item() if self.every_seat else None
        observations = self._play(self.batch.rows, self._one_move)
        if mover is not None:
            self.rewards, self._paid = self.returns - self._paid, self.returns.copy()
            return observations[0], self.rewards.item(mover), illegal
        paid = self._paid.item()
        self._paid[0, 0] = returns = self.returns.item()
        return observations[0], returns - paid, illegal

    def observe(self) -> Array:
        """Every row's present observation."""
        games, rows = self.batch.games, self.batch.rows
        return self.rules.observe(games, rows, self.observation, self.observers())[0]

    def observers(self) -> Array:
        """For each row, the seat whose observation it shows."""
        return self.batch.games["observer"].copy()

    def result_columns(self, rows: Array) -> dict[str, Array]:
        """The last step's info for some finished rows, each from the seat that it shows."""
        games = self.batch.games
        columns = self.rules.results(games, rows)
        for seat in range(1, self.returns.shape[1]):
            success = self.rules.results(games, rows, seat)["is_success"]
            np.copyto(columns["is_success"], success, where=games["observer"][rows] == seat)
        return columns

    def results(self, rows: Array, seat: int | None = None) -> list[dict[str, Any]]:
        """The last step's info for each of some finished rows, in plain Python values."""
        games = self.batch.games
        found = self.result_columns(rows) if seat is None else self.rules.results(games, rows, seat)
        columns = {
            name: list(map(tuple, column.tolist())) if column.ndim > 1 else column.tolist()
            for name, column in found.items()
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def hidden_states(self) -> Array:
        return self.rules.hidden_states(self.batch.games)

    def view(self, row: int = 0) -> Any:
        game = self.batch.games[check_int("the row", row, 0, self.n - 1)]
        return self.rules.view(game, int(game["observer"]))

    def _outputs(self, observations: Array) -> Outputs:
        return observations, self.masks, self.returns, self.ended

    def _play(self, rows: Array, moves: Array) -> Array:
        observations = np.empty(self._shape, _FLOAT32)
        self.running = False
        self.batch.step(rows, moves, self._outputs(observations))
        self.running = True
        return observations

    def _read_actions(self, actions: Any, rows: Array | None) -> Array:
        array = read_actions(actions, self.n)
        chosen = array if rows is None else array[rows]
        for extreme in (chosen.min(initial=0), chosen.max(initial=0)):
            check_int("an action", int(extreme), 0, self.rules.n_actions - 1)
        return chosen.astype(np.int64)


def read_actions(actions: Any, n: int) -> Array:
    """`actions` as an array, if they are `n` integers."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.dtype.kind not in "iu" or array.shape != (n,):
        raise CribError(f"actions must be {n} integers, one a game, not {brief(actions)}")
    return array


def is_self(opponent: object) -> bool:
    return isinstance(opponent, str) and opponent.strip().lower() == SELF
