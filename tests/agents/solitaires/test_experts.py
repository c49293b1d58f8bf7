from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.solitaires.build import learn
from crib_agents.solitaires.planning import planner
from crib_agents.solitaires.players import GridExpert, SquaresExpert
from crib_env import CribError, score_hand, to_action
from crib_env.cards import DECK
from crib_env.games import make_rules
from env_kit import GRID, PATIENCE, SQUARES, steps


@pytest.mark.parametrize(("env", "floor"), [(GRID, 142), (SQUARES, 59), (PATIENCE, 81.5)])
def test_the_expert_scores_well(env, floor):
    assert crib_agents.tournament(["expert"], env=env, games=1500, seed=1).standings[0].mean > floor


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(GRID, {}), (GRID, {"rounds": 1, "go_points": False}), (SQUARES, {}), (PATIENCE, {})],
    ids=str,
)
def test_a_view_gives_the_move_that_the_whole_record_gives(env_id, arguments):
    env, expert = gym.make(env_id, **arguments), crib_agents.load("expert", env_id, **arguments)
    batch = env.episodes.batch
    for seed in range(3):
        for step in steps(env, seed):
            if not step.ended:
                batched = expert.choose(batch.rules, batch.games, batch.rows)[0]
                assert to_action(step.view, expert.act(step.view, None)) == batched
                values = expert.values(step.view)
                assert tuple(values) == step.view.legal_moves
                assert np.isfinite(list(values.values())).all()


def test_the_patience_values_are_the_means_over_every_crib_and_starter():
    *_, step, _ = steps(gym.make(PATIENCE), seed=4)  # The sixth hand, with six cards unseen.
    view = step.view
    unseen = [card for card in DECK if card not in view.seen]
    for thrown, value in crib_agents.load("expert", PATIENCE).values(view).items():
        kept = [card for card in view.hand if card not in thrown]
        totals = [
            score_hand(kept, starter).total + score_hand(thrown + pair, starter, crib=True).total
            for pair in combinations(unseen, 2)
            for starter in unseen
            if starter not in pair
        ]
        assert value == pytest.approx(view.score + np.mean(totals))


def test_the_grids_last_value_is_the_final_score():
    *_, last, end = steps(gym.make(GRID), seed=2)  # By then the cut is the one card not seen.
    (value,) = crib_agents.load("expert", GRID).values(last.view).values()
    assert value == pytest.approx(end.view.score, abs=0.5)


@pytest.mark.parametrize(("expert", "greedy"), [(SquaresExpert, 49.3), (GridExpert, 113)])
def test_a_little_learning_beats_greedy(expert, greedy):
    weights, records = learn(expert, 40_000), make_rules(expert.env).new_states(2)
    assert planner(expert.game).learn(weights, records, 12345, 2000, 0.0, 0.0) > greedy + 2


def test_an_expert_refuses_another_game():
    with pytest.raises(CribError, match="plays CribbageGrid-v0"):
        crib_agents.load(crib_agents.load("expert", GRID), SQUARES)
