"""`expert` for the pegging game."""

from dataclasses import dataclass

from crib_agents.pegging.expert.equilibria import equilibrium
from crib_agents.pegging.expert.values import card_value
from crib_agents.pegging.hands import hand_of
from crib_agents.pegging.player import StrategyPlayer, line_of, ranks_in
from crib_agents.pegging.tree import ALL_RANKS
from crib_env.arrays import Array
from crib_env.checks import CribError, check_choice
from crib_env.games import Rules
from crib_env.players import BatchPlayer
from crib_env.views import Move, PeggingView


@dataclass(frozen=True)
class PeggingExpert(BatchPlayer):
    """Plays an equilibrium of the game's deck."""

    def check(self, rules: Rules) -> None:
        if rules.id != PeggingView.env:
            raise CribError(
                f"this expert plays {PeggingView.env}; load 'expert' with env={rules.id!r}"
            )
        # Solve the deck now, so that each thread or worker does not solve it again.
        if ranks_in(rules) != ALL_RANKS:
            equilibrium(ranks_in(rules))

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        return StrategyPlayer(rules, equilibrium(ranks_in(rules))).choose(rules, games, rows)

    def chances(self, rules: Rules, games: Array, rows: Array) -> Array:
        return StrategyPlayer(rules, equilibrium(ranks_in(rules))).chances(rules, games, rows)

    def values(self, view: PeggingView, units: str = "points") -> dict[Move, float]:
        """Every legal move's mean margin in the pegging still to come, against the equilibrium.

        Args:
            view: That of the seat to move.
            units: "points", as this game has no other.
        """
        check_choice("units", units, ["points"])
        rules, games = self._position(view)
        line, hand = line_of(rules, games), hand_of(games["hands"][0, view.seat])
        role = int(view.seat == view.dealer)
        return {
            move: card_value(ranks_in(rules), line, role, hand, move[0].rank - 1)
            for move in view.legal_moves
        }
