"""Defines a skunk, which is a loss by a wide margin, for the board and for tournaments."""

_SHORT_GAME = 61
_POINTS_SHORT = 31, 61
"""How many points short of the target a loser must be for a skunk, and for a double skunk."""


def skunk_lines(target: int) -> tuple[int, ...]:
    """Return the highest losing scores that are a skunk and a double skunk, if there are any."""
    lines = tuple(target - short for short in _POINTS_SHORT if short <= target)
    return lines[:1] if target == _SHORT_GAME else lines  # A game to 61 has no double skunk.
