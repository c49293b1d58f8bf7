"""How often SPRT errs, by simulation over a range of settings: `python benchmarks/sprt.py`.

In a share of the blocks the cards decide, and each agent wins its share of the games. In the rest
the games are independent. `heuristic` and `greedy` differ in about half of their blocks.
"""

from itertools import product
from typing import Any

import numpy as np
from scipy.stats import binom

from crib_agents.tournaments.statistics import Sample, Sprt, expected_win_rate, log_likelihood_ratio

TRIALS, SEED = 10_000, 2026
LEADS = (0, 10), (-5, 5), (0, 30), (0, 100), (50, 100), (200, 300), (500, 700)
ERRORS = 0.01, 0.05, 0.2
DIFFERING = 1.0, 0.5, 0.1, 0.03
LOOKS = {"built-in players and networks": 256, "Python agents and programs": 16}
"""The blocks between two looks."""


def error_rate(test: Sprt, elo: float, sides: int, differing: float, look: int) -> float | None:
    """With the true lead at `elo0` or `elo1`. None if agents so alike cannot be so far apart."""
    when_differing = 1 / sides + (expected_win_rate(elo, sides) - 1 / sides) / differing
    if not 0 <= when_differing <= 1:
        return None
    rates = np.arange(sides + 1) / sides
    chances = differing * binom.pmf(np.arange(sides + 1), sides, when_differing)
    chances[1] += 1 - differing
    rng, (low, high) = np.random.default_rng(SEED), test.judge(Sample(1, 0.5, 0), sides).bounds
    seen: Any = np.zeros((TRIALS, sides + 1))
    blocks = errors = 0
    while len(seen):
        seen += rng.multinomial(look, chances, len(seen))
        blocks += look
        mean = seen @ rates / blocks
        wins = Sample(blocks, mean, seen @ rates**2 - blocks * mean**2)
        llr = log_likelihood_ratio(test, wins, sides)
        errors += int(np.sum(llr >= high if elo == test.elo0 else llr <= low))
        seen = seen[(low < llr) & (llr < high)]
    return errors / TRIALS


def main() -> None:
    print(f"The least and the most of false H0s and false H1s, {TRIALS:,} matches each.")
    for who, look in LOOKS.items():
        print(f"\n{who}\n| elo0, elo1 |", *(f"alpha = beta = {error} |" for error in ERRORS))
        for leads in LEADS:
            cells = []
            for error in ERRORS:
                test, cases = Sprt(*leads, error, error), product(leads, (2, 3), DIFFERING)
                rates = [error_rate(test, *case, look) for case in cases]
                found = [rate for rate in rates if rate is not None]
                cells.append(f"{100 * min(found):.1f} to {max(found):.1%} |")
            print("| {}, {} |".format(*leads), *cells, flush=True)


if __name__ == "__main__":
    main()
