"""Where the skunk lines lie."""

import pytest

from crib_env.skunks import skunk_lines


@pytest.mark.parametrize(
    ("target", "lines"),
    [(121, (90, 60)), (61, (30,)), (181, (150, 120)), (62, (31, 1)), (31, (0,)), (30, ())],
)
def test_the_lines_are_31_and_61_short_but_a_game_to_61_has_one(target, lines):
    assert skunk_lines(target) == lines
