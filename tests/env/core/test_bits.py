import numpy as np
import pytest

from crib_env.core.bits import set_bits
from crib_env.core.kernel import kernel


@kernel
def list_pairs(bits, out):
    found = 0
    for first in set_bits(bits):
        for second in set_bits(bits):
            out[found] = 64 * first + second
            found += 1
    return found


@pytest.mark.parametrize("places", [[], [0], [2, 3, 51], [1, 62]])
def test_each_loop_visits_the_set_bits_from_the_lowest(places):
    out = np.zeros(9, np.int64)
    found = list_pairs(sum(1 << place for place in places), out)
    assert out[:found].tolist() == [64 * first + second for first in places for second in places]
