from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.pegging.expert import equilibria
from crib_env import CribError, Game
from crib_env.engine import GameBatch
from crib_env.games import make_rules

PEGGING = "CribbagePegging-v0"


@pytest.mark.parametrize("ranks", ["456", pytest.param("A23456789TJQK", marks=pytest.mark.slow)])
def test_it_is_all_but_unexploitable(ranks):
    assert 0 <= crib_agents.exploitability("expert", PEGGING, {"ranks": ranks}).value < 0.001


def test_the_shipped_table_opens_and_never_leads_a_five_beside_a_four():
    view = Game(env=PEGGING, dealer=1, hands=["45TK", "2389"]).view()
    chances = crib_agents.load("expert", PEGGING).probabilities(view)
    assert sum(chances.values()) == pytest.approx(1)
    assert chances[view.legal_moves[1]] == 0


def test_it_draws_its_moves_by_its_probabilities():
    expert, rng = crib_agents.load("expert", PEGGING, ranks="456"), np.random.default_rng(0)
    views = (Game(env=PEGGING, ranks="456", seed=seed).view() for seed in range(99))
    view = next(view for view in views if max(expert.probabilities(view).values()) < 0.9)
    moves = [expert.act(view, rng) for _ in range(600)]
    for move, chance in expert.probabilities(view).items():
        assert moves.count(move) / 600 == pytest.approx(chance, abs=0.06)


def test_it_is_an_opponent_like_any_other():
    envs = gym.make_vec(PEGGING, 2048, opponent="expert", ranks="456")
    envs.reset(seed=0)
    rewards = [envs.step(envs.unwrapped.action_masks().argmax(axis=1))[1] for _ in range(4)]
    assert np.sum(rewards) / 2048 < -0.5


def test_the_values_of_the_leads_average_to_the_value_of_the_game():
    expert = crib_agents.load("expert", PEGGING, ranks="456")
    best = {}
    for seed in range(3000):
        view = Game(env=PEGGING, ranks="456", seed=seed, dealer=1).view()
        best.setdefault(view.hand, []).append(view)
    mean = sum(len(views) * max(expert.values(views[0]).values()) for views in best.values()) / 3000
    assert mean == pytest.approx(
        crib_agents.exploitability(expert, PEGGING, {"ranks": 456}).as_pone, abs=0.1
    )


def test_values_foretell_the_points_to_come_wherever_the_mover_has_gone():
    """A player that wanders for a while and then follows the values gets what they promised."""
    expert, rng = crib_agents.load("expert", PEGGING, ranks="A69K"), np.random.default_rng(0)
    surprises = []
    for seed in range(400):
        game, wander, promised = Game(env=PEGGING, ranks="A69K", seed=seed), seed % 4, None
        while not game.over:
            view = game.view()
            if view.seat == 1:
                game.play(expert.act(view, rng))
                continue
            values = expert.values(view)
            move = max(values, key=values.get)
            if 4 - len(view.hand) <= wander:
                move = view.legal_moves[rng.integers(len(view.legal_moves))]
                promised = values[move] + view.scores[0] - view.scores[1]
            game.play(move)
        surprises.append(game.scores[0] - game.scores[1] - promised)
    assert abs(np.mean(surprises)) < 3 * np.std(surprises) / 20 < 0.4


def test_values_are_finite_after_any_play():
    expert, rng = crib_agents.load("expert", PEGGING, ranks="A69K"), np.random.default_rng(0)
    for seed in range(60):
        game = Game(env=PEGGING, ranks="A69K", seed=seed)
        while not game.over:
            values = expert.values(view := game.view())
            assert list(values) == list(view.legal_moves)
            assert all(abs(value) < 30 for value in values.values())
            game.play(view.legal_moves[rng.integers(len(view.legal_moves))])


def test_a_larger_deck_is_solved_once_and_a_damaged_copy_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(equilibria, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(equilibria, "QUICK_RANKS", 2)
    fresh = equilibria.equilibrium.__wrapped__
    solved = fresh(0b1100000001)
    assert "solving ranks=A9T" in capsys.readouterr().err
    assert np.array_equal(fresh(0b1100000001), solved)
    assert not capsys.readouterr().err
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:-40])
    assert np.array_equal(fresh(0b1100000001), solved)
    assert "solving" in capsys.readouterr().err


def test_it_refuses_another_game_and_an_impossible_position():
    expert = crib_agents.load("expert", PEGGING, ranks="456")
    with pytest.raises(CribError, match="load 'expert' with env='Cribbage-v0'"):
        expert.act(Game().view())
    view = Game(env=PEGGING, ranks="456", seed=0).view()
    with pytest.raises(CribError):
        expert.act(replace(view, dealer=view.seat))


def test_a_position_that_cannot_arise_is_refused():
    batch = GameBatch(make_rules(PEGGING, ranks="456"), 1)
    batch.seed(0)
    batch.start(batch.rows)
    batch.games["count"] = 7
    expert = crib_agents.load("expert", PEGGING, ranks="456")
    with pytest.raises(CribError, match="cannot come about"):
        expert.choose(batch.rules, batch.games, batch.rows)
