"""The one definition of a skunk, for the board and for tournaments."""

_SHORT_GAME = 61
_POINTS_SHORT = 31, 61
"""A loser who is this far from the target, or further, is skunked and double-skunked."""


def skunk_lines(target: int) -> tuple[int, ...]:
    """The highest losing score that is a skunk, then a double skunk, where the game has them."""
    lines = tuple(target - short for short in _POINTS_SHORT if short <= target)
    return lines[:1] if target == _SHORT_GAME else lines  # By custom it has no double skunk.
