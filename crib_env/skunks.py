"""The one definition of a skunk, for the board and for tournaments."""

_SHORT_GAME = 61
_POINTS_SHORT = 31, 61
"""A loser who is this far from the target, or further, is skunked and double-skunked."""


def skunk_lines(target: int) -> tuple[int, ...]:
    """Return the highest losing scores that are a skunk and a double skunk, if there are any."""
    lines = tuple(target - short for short in _POINTS_SHORT if short <= target)
    return lines[:1] if target == _SHORT_GAME else lines  # 61 has no double skunk, by custom.
