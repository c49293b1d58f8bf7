"""Random starting scores, for training on episodes of a single deal."""

import numpy as np


def typical_scores(target: int, count: int = 4096) -> list[list[int]]:
    """Sample realistic scores: anywhere on the board, with larger leads later in the game."""
    rng = np.random.default_rng(0)
    along = rng.uniform(0, target, (count, 1))
    scores = (along + rng.normal(size=(count, 2)) * np.sqrt(along)).astype(int)
    return scores[((scores >= 0) & (scores < target)).all(axis=1)].tolist()
