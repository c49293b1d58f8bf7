import numpy as np
import pytest

from crib_agents.pegging.positions import set_out
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.strategies import BATCH, Decisions
from crib_env import encode
from crib_env.games import make_rules


@pytest.mark.parametrize("env", ["Cribbage-v0", "CribbagePegging-v0"])
def test_the_positions_put_to_an_agent_are_proper_views(env):
    game, rules = game_of(0b1000110001), make_rules(env)
    games, checked, has_suits = rules.new_states(BATCH), [], env == "Cribbage-v0"

    def check(nodes, hands):
        set_out(game.tree.nodes, nodes, hands, games, not has_suits)
        rows = np.arange(len(nodes))
        observations, masks = rules.observations.of(games, rows, "features")
        for row in rows[::47]:
            view = rules.view(games[row], int(games[row]["to_move"]))
            cards = [*view.hand, *view.discarded, view.starter, *(card for _, card in view.plays)]
            assert len(set(cards)) == len(cards) or not has_suits
            assert view.count == sum(card.value for card in view.pile)
            assert len({card.rank for (card,) in view.legal_moves}) > 1
            assert (encode(view, "features") == observations[row]).all()
            checked.append(view)
        return masks[:, -13:].astype(np.float64)

    size = game.tree.decisive_size
    Decisions(game, size).fill(np.zeros(size, np.float32), check)
    assert len(checked) > 100
    assert any(any(view.gos) for view in checked)
