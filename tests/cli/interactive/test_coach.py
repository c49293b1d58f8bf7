import re

import pytest

import crib_agents
from cli_kit import playing, recorded
from crib_agents.analysis.decisions import Judge
from crib_cli.interactive.coach import hint, review
from crib_env.game_records import GameRecord

GAMES = [
    ("Cribbage-v0", {"target": 31}),
    ("CribbageSolitaire-v0", {}),
    ("CribbagePegging-v0", {"ranks": "A2345"}),
]


def review_of(record, seat=0):
    judge = Judge(record.replay().rules)
    return review(judge, list(judge.decisions(record, [seat])))


@pytest.mark.parametrize(("env", "env_args"), GAMES, ids=str)
def test_the_review_leads_with_the_choice_that_cost_most(env, env_args):
    expert, costs, values = crib_agents.load("expert", env, **env_args), {}, None
    for game in playing(env, env_args, seed=1):
        if values:
            made = game.rules.moves.read(game.moves[-1])
            costs[len(game.moves)] = max(values.values()) - values[made]
        values = expert.values(game.view()) if game.to_move == 0 else None
    review = review_of(recorded(env, env_args, seed=1))
    assert review[1].plain.startswith(f"Move {max(costs, key=costs.get)}, ")


@pytest.mark.parametrize(
    ("env", "env_args"),
    [*GAMES, ("CribbageSquares-v0", {}), ("Cribbage-v0", {"players": 3, "target": 15})],
    ids=str,
)
def test_following_every_hint_leaves_no_fault(env, env_args):
    game = next(playing(env, env_args))
    judge = Judge(game.rules)
    while not game.over:
        game.play(re.search(r": (.+?) \(", hint(judge, game.view()).plain)[1])
    (line,) = review_of(GameRecord.of(game, ["hints"] * game.rules.seats))
    assert "no fault" in line.plain


def test_the_review_gives_the_role_and_the_score_of_each_choice():
    record = recorded(env_args={"target": 31}, seed=1)
    views = [game.view(1) for game in record.steps()]
    review = review_of(record, seat=1)
    assert len(review) == 4
    for line in review[1:]:
        view = views[int(re.match(r"Move (\d+)", line.plain)[1]) - 1]
        role = "dealer" if view.dealer == 1 else "pone"
        assert f", as {role} at {view.scores[1]}-{view.scores[0]}, with " in line.plain


@pytest.mark.parametrize("players", [3, 4])
def test_with_more_players_montecarlo_gives_the_hints_and_the_review(players):
    env_args = {"players": players, "target": 15}
    game = next(playing("Cribbage-v0", env_args))
    judge = Judge(game.rules)
    assert hint(judge, game.view()).plain.startswith("Montecarlo's best, by ")
    assert re.match(r"Move \d+, as ", review_of(recorded("Cribbage-v0", env_args))[1].plain)
