"""Reads an array of game states for code that should not depend on the names of its fields."""

from dataclasses import dataclass

from crib_env.arrays import Array


def seats_to_move(games: Array) -> Array:
    """The seat whose turn it is in each game."""
    return games["to_move"]


def phases_of(games: Array) -> Array:
    """Each game's phase, as an index into `Rules.phases`."""
    return games["phase"]


def were_forfeited(games: Array) -> Array:
    """Whether a player's fault ended each game."""
    return games["forfeited"] != 0


@dataclass(frozen=True)
class Scoresheets:
    """What each side scored in some finished games of two or more players."""

    scores: Array
    """[side, game]: the final score."""
    points: Array
    """[side, game, role, source]: the points scored as pone or dealer, by `SOURCES`."""
    deals: Array
    """[side, game, role]: the deals played as pone or dealer."""
    first_dealer: Array
    """[game]: the seat that dealt first."""

    @classmethod
    def of(cls, games: Array, sides: int) -> "Scoresheets":
        scores, points, deals = (
            games[field].swapaxes(0, 1)[:sides] for field in ("scores", "tally", "deals_played")
        )
        return cls(scores.copy(), points, deals, games["first_dealer"])
