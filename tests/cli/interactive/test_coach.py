import re

import pytest

import crib_agents
from cli_kit import playing, recorded
from crib_cli.interactive.coach import Coach
from crib_env.game_records import GameRecord

GAMES = [("Cribbage-v0", {"target": 31}), ("CribbageSolitaire-v0", {})]


@pytest.mark.parametrize(("env", "env_args"), GAMES, ids=str)
def test_the_review_leads_with_the_choice_that_cost_most(env, env_args):
    expert, costs, values = crib_agents.load("expert", env, **env_args), {}, None
    for game in playing(env, env_args, seed=1):
        if values:
            made = game.rules.read_move(game.moves[-1])
            costs[len(game.moves)] = max(values.values()) - values[made]
        values = expert.values(game.view()) if game.to_move == 0 else None
    review = Coach(game.rules).review(recorded(env, env_args, seed=1))
    assert review[1].plain.startswith(f"Move {max(costs, key=costs.get)}, ")


@pytest.mark.parametrize(("env", "env_args"), [*GAMES, ("CribbageSquares-v0", {})], ids=str)
def test_following_every_hint_leaves_no_fault(env, env_args):
    game = next(playing(env, env_args))
    coach = Coach(game.rules)
    while not game.over:
        game.play(re.search(r": (.+?) \(", coach.hint(game.view())[0].plain)[1])
    (line,) = coach.review(GameRecord.of(game, ["hints"] * game.rules.seats))
    assert "no fault" in line.plain


def test_with_three_players_heuristic_stands_in_and_says_so():
    game = next(playing("Cribbage-v0", {"players": 3}))
    coach, view = Coach(game.rules), game.view()
    (card,) = crib_agents.load("heuristic", players=3).act(view)
    assert coach.hint(view)[0].plain.endswith(f"three or four; heuristic would choose {card}.")
    own = recorded("Cribbage-v0", {"players": 3}, agent="heuristic")
    count = len(list(coach.choices(own)))
    assert f"agrees with {count} of your {count} choices" in coach.review(own)[0].plain
