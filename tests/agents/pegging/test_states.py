import numpy as np

from crib_agents.pegging.solver import game_of
from crib_agents.pegging.tree import ALL_RANKS, GO, POSITION, start, take


def test_the_table_scores_any_line_as_the_rules_do():
    states, rng = game_of(ALL_RANKS).public.states, np.random.default_rng(0)
    here = np.zeros(1, POSITION)[0]
    for _ in range(4000):
        start(here)
        state, margin = states[0], 0
        # Ranks that lie close together make the long runs on which forgetting a card would tell.
        low, span = rng.integers(7), rng.integers(2, 8)
        for rank in low + (rng.permutation(16) if rng.random() < 0.7 else np.arange(16)) % span:
            if here["to_move"] >= 0:
                action = rank if rank < state["fitting"] else GO
                take(here, action)
                margin, state = margin + int(state["gain"][action]), states[state["after"][action]]
                assert margin == here["pegged"][0] - here["pegged"][1]
                assert state["to_move"] == here["to_move"]
