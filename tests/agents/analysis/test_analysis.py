import json

import numpy as np
import pytest

import crib_agents
from crib_agents.analysis import Decision, Value
from crib_agents.analysis.decisions import Judge
from crib_agents.analysis.summary import summarise
from crib_env import CribError, Game
from env_kit import GRID, PATIENCE, SQUARES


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


@pytest.mark.parametrize(
    ("env", "games", "slack"), [(PATIENCE, 200, 0.15), (SQUARES, 50, 0.2), (GRID, 12, 0.25)]
)
def test_a_solitaires_losses_add_up_to_what_the_expert_would_gain(env, games, slack):
    result = crib_agents.tournament(["expert", "greedy", "random"], env=env, games=400, workers=1)
    expert, *others = result.standings
    for other in others:
        analysis = crib_agents.analyse(other.agent, games, env=env)
        (loss,) = analysis.losses
        assert loss.total / games == pytest.approx(expert.mean - other.mean, rel=slack)
    assert (loss.phase, loss.role, analysis.exploitability) == ("play", None, None)
    assert json.loads(json.dumps(analysis.to_dict()))["worst"][0]["loss"] == analysis.worst[0].loss


def test_an_agent_that_observes_is_shown_its_games():
    class Watcher:
        def __init__(self):
            self.laid = 0

        def new_game(self):
            return Watcher()

        def observe(self, event):
            self.laid += event.kind == "lay"

        def act(self, view, rng):
            assert self.laid == len(view.plays)
            return view.legal_moves[0]

    assert len(crib_agents.analyse(Watcher(), 6, exploit=False).losses) == 4


def test_the_interval_takes_each_game_as_one_draw():
    def lost(points, game):
        return Decision(view, (0, 0), {(0, 1): Value(points), (0, 0): Value(0)}, game)

    view, judge = Game(env=SQUARES, seed=0).view(), Judge(Game(env=SQUARES).rules)
    summary = summarise(judge, [lost(game, game) for game in (4, 5, 6) for _ in range(50)], 2)
    (loss,), worst = summary.losses, summary.worst
    assert (loss.decisions, loss.mean, loss.total) == (150, 5, 750)
    assert loss.interval == pytest.approx((5 - 4.303 / 3**0.5, 5 + 4.303 / 3**0.5), abs=1e-3)
    assert [decision.loss for decision in worst] == [6, 6]
    assert summarise(judge, [lost(1, 1), lost(2, 1)], 0).losses[0].interval is None


def test_a_first_card_has_the_experts_points_whatever_was_valued_before():
    judge, expert = Judge(Game().rules), crib_agents.load("expert")
    for hand, starter in [("4C 5C 5D KH 2S 9S", "JD"), ("4S 5H 5S KC 3D 8D", "4H")]:
        game = Game(dealer=1, deals=[([hand, "AC AD 6C 7C TC QC"], starter)])
        while game.view().phase == "discard":
            game.play("AC AD" if game.to_move else hand[-5:])
        points = {move: value.points for move, value in judge.values(game.view()).items()}
        assert points == expert.values(game.view(), "points")


def test_the_shipped_pegging_is_nearly_unexploitable():
    analysis = crib_agents.analyse("expert", deals=20)
    assert mean_loss(analysis, "discard") < 0.05
    assert 0 < analysis.exploitability.points <= 0.01
    assert analysis.exploitability.as_dealer == pytest.approx(1.25, abs=0.15)


def test_the_pegging_game_has_losses_and_the_exact_measure_from_the_agents_side():
    game = {"env": "CribbagePegging-v0", "env_args": {"ranks": "A569K"}}
    random, expert = (crib_agents.analyse(name, 200, **game) for name in ("random", "expert"))
    exact, found = crib_agents.exploitability("random", **game), random.exploitability
    assert (found.points, found.as_pone) == (exact.value, -exact.as_dealer)
    assert [loss.role for loss in random.losses] == ["pone", "dealer"]
    assert mean_loss(expert, "peg") < 0.01
    behind = crib_agents.expected_margin("expert", "random", **game)
    assert sum(loss.total for loss in random.losses) / 200 == pytest.approx(behind, rel=0.25)


def test_an_agent_that_cannot_be_measured_exactly_still_gets_its_losses():
    class Drawer:
        def act(self, view, rng):
            return view.legal_moves[rng.integers(len(view.legal_moves))]

    analysis = crib_agents.analyse(Drawer(), 9, env="CribbagePegging-v0", env_args={"ranks": "456"})
    assert (len(analysis.losses), analysis.exploitability) == (2, None)
    assert "probabilities" in analysis.unmeasured


def test_a_player_that_searches_is_not_asked_about_every_position():
    analysis = crib_agents.analyse("montecarlo?n=2", 2)
    assert analysis.losses and analysis.exploitability is None and "hours" in analysis.unmeasured


def test_an_agent_for_another_game_is_refused():
    with pytest.raises(CribError, match="CribbageGrid-v0"):
        crib_agents.analyse(crib_agents.load("expert", "CribbageGrid-v0"))
