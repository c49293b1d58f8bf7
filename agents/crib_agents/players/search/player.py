"""The agent `montecarlo`, which plays the move with the best mean result in rollouts."""

import hashlib
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from crib_agents.players.search.rollouts import MAX_DRAWS, UNITS, play_out
from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice, check_int, unknown
from crib_env.games import Rules, make_rules, rules_of
from crib_env.players import Baseline, BatchPlayer
from crib_env.players.names import built_in_names
from crib_env.players.specs import resolve, runs_no_code
from crib_env.views import AnyView, Move, PeggingView, View

_DRAWS, _SOLITAIRE_DRAWS = 1000, 100
"""The default numbers of samples. A solitaire gets fewer, since its rollouts are longer."""
_NEAR_THE_END = 25
"""Once a side is within this many points of winning, the search maximises win probability."""


@dataclass(frozen=True)
class MonteCarlo(BatchPlayer):
    """A Monte Carlo search player. It is deterministic: the view and `seed` fix its samples."""

    version: ClassVar[int] = 2
    """The version recorded in results. A given version always plays the same moves."""
    is_slow = True

    n: int | None = None
    """The number of samples of the hidden cards for each decision."""
    policy: BatchPlayer | None = None
    """The policy that all players follow in rollouts. By default it is the strongest baseline."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.n is not None:
            check_int("n", self.n, 1, MAX_DRAWS)
        check_int("seed", self.seed, 0)

    @property
    def digest(self) -> str | None:
        return None if self.policy is None else self.policy.digest

    def check(self, rules: Rules) -> None:
        if self.policy is not None:
            self.policy.check(rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        _, masks = rules.observations.of(games, rows, None)
        actions = masks.argmax(axis=1)
        for k in np.flatnonzero(masks.sum(axis=1) > 1):
            game = games[rows[k]]
            view = rules.view(game, int(game["to_move"]))
            actions[k] = rules.moves.to_action(view, self._best(view))
        return actions

    def units(self, view: AnyView) -> str:
        """Return what the search maximises: "win" late in a game to a target, or else "points"."""
        if not isinstance(view, View) or rules_of(view).plays_for_margin:
            return "points"
        return "win" if max(view.scores) >= view.target - _NEAR_THE_END else "points"

    def values(self, view: AnyView, units: str | None = None) -> dict[Move, float]:
        """Return every legal move's mean result, as `rollouts` gives it.

        Args:
            view: The view of the seat to move.
            units: "win" for the chance of winning, or "points" for the margin in the rest of the
                deal, or a solitaire's final score. The default is "win" in a game that is won by
                reaching a target first, and otherwise "points".
        """
        if units is None:
            rules = rules_of(view)
            units = "points" if rules.seats == 1 or rules.plays_for_margin else "win"
        values = self._means(view, check_choice("units", units, UNITS))[units]
        if units != self.units(view):
            return values
        # `act` stops sampling moves that look bad, and very rarely such a move is best on the full
        # set of samples. Cap the values, so that no move is rated above the one that `act` plays.
        played = values[self._best(view)]
        return {move: min(value, played) for move, value in values.items()}

    def _best(self, view: AnyView) -> Move:
        means = self._means(view, units := self.units(view), prune=True)
        return max(means[units], key=lambda move: (means[units][move], means["points"][move]))

    def _means(self, view: AnyView, units: str, prune: bool = False) -> dict[str, Any]:
        rules = rules_of(view)
        if isinstance(view, PeggingView) and view.seat:
            # Search as seat 0, so both seats have one policy: `exploitability` tests only one seat.
            view = _with_seats_swapped(view)
        digest = hashlib.sha256(f"{self.seed} {view}".encode()).digest()
        n = self.n or (_SOLITAIRE_DRAWS if rules.seats == 1 else _DRAWS)
        key = int.from_bytes(digest[:8], signed=True)
        policy = self.policy or Baseline(rules.baselines[-1])
        return play_out(view, key, n, policy, units, prune)


def _with_seats_swapped(view: PeggingView) -> PeggingView:
    return replace(
        view,
        seat=view.seat ^ 1,
        dealer=view.dealer ^ 1,
        to_move=None if view.to_move is None else view.to_move ^ 1,
        scores=view.scores[::-1],
        gos=view.gos[::-1],
        plays=tuple((seat ^ 1, card) for seat, card in view.plays),
    )


def montecarlo(env: str, env_args: dict[str, Any], **options: Any) -> MonteCarlo:
    for name in options:
        check_choice("option", name, [field.name for field in fields(MonteCarlo)])
    if options.get("policy") is not None:
        # A stranger's saved game can set this option, so refuse any spec that would run code.
        spec, rules = str(options["policy"]), make_rules(env, **env_args)
        options["policy"] = policy = resolve(spec, rules) if runs_no_code(spec) else None
        if not isinstance(policy, BatchPlayer) or policy.is_slow:
            names = [name for name in built_in_names() if name != "montecarlo"]
            raise CribError(
                f"{unknown('policy', spec, names)}; or give an agent file or run folder that does "
                "not search itself. crib_agents.rollouts takes any agent"
            )
    return MonteCarlo(**options)
