import json

import numpy as np
import pytest

import crib_agents
from crib_agents.pegging.decisions import BATCH, tabulate
from crib_agents.pegging.positions import set_out
from crib_agents.pegging.tree import grow_tree
from crib_env import CribError, encode
from crib_env.games import make_rules


def mean_loss(analysis, phase):
    return np.mean([loss.mean for loss in analysis.losses if loss.phase == phase])


def test_losses_rank_the_baselines():
    random, greedy, heuristic = (
        crib_agents.analyse(name, deals=100, exploit=False)
        for name in ("random", "greedy", "heuristic")
    )
    for phase in ("discard", "peg"):
        assert mean_loss(random, phase) > mean_loss(greedy, phase) > mean_loss(heuristic, phase) > 0
    assert sum(loss.decisions for loss in random.losses if loss.phase == "discard") == 100
    worst = [mistake.loss for mistake in random.worst]
    assert len(worst) == 5
    assert worst == sorted(worst, reverse=True)
    assert json.loads(json.dumps(random.to_dict()))["worst"][0]["loss"] == worst[0]


def test_an_agent_that_follows_the_values_loses_nothing():
    class Follower:
        def act(self, view, rng):
            values = crib_agents.load("expert").values(view, "points")
            return max(values, key=values.get)

    analysis = crib_agents.analyse(Follower(), deals=20, exploit=False)
    assert [loss.mean for loss in analysis.losses] == [0] * 4
    assert analysis.worst == ()


def test_the_shipped_pegging_is_nearly_unexploitable():
    analysis = crib_agents.analyse("expert", deals=20)
    assert mean_loss(analysis, "discard") < 0.05
    assert 0 < analysis.exploitability.points <= 0.01
    assert analysis.exploitability.as_dealer == pytest.approx(1.25, abs=0.15)


def test_the_positions_put_to_an_agent_are_proper_views():
    tree, rules = grow_tree(0b1000110001), make_rules("Cribbage-v0")
    games, checked = rules.new_states(BATCH), []

    def check(nodes, hands):
        set_out(tree.nodes, nodes, hands, games, False)
        rows = np.arange(len(nodes))
        observations, masks = rules.observe(games, rows, "features")
        for row in rows[::97]:
            view = rules.view(games[row], int(games[row]["to_move"]))
            cards = [*view.hand, *view.discarded, view.starter, *(card for _, card in view.plays)]
            assert len(set(cards)) == len(cards)
            assert view.count == sum(card.value for card in view.pile)
            assert len({card.rank for (card,) in view.legal_moves}) > 1
            assert (encode(view, "features") == observations[row]).all()
            checked.append(view)
        return masks[:, 15:].astype(np.uint8)

    tabulate(tree, check)
    assert len(checked) > 100
    assert any(any(view.gos) for view in checked)


def test_an_agent_for_another_game_is_refused():
    with pytest.raises(CribError, match="CribbageGrid-v0"):
        crib_agents.analyse(crib_agents.load("expert", "CribbageGrid-v0"))
