"""Scores to start single deals from."""

import numpy as np


def typical_scores(target: int, count: int = 4096) -> list[tuple[int, int]]:
    """Scores such as deals begin from: any way along, with a lead that grows like a random walk."""
    rng = np.random.default_rng(0)
    along = rng.uniform(0, target, (count, 1))
    scores = (along + rng.normal(size=(count, 2)) * np.sqrt(along)).astype(int)
    return [
        (own, other)
        for own, other in scores.tolist()
        if 0 <= min(own, other) <= max(own, other) < target
    ]
