"""What is played, and that the figures are those of the games."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import crib_agents
from crib_agents import tournament
from crib_agents.tournaments.counts import count_match
from crib_env import CribError
from crib_env.engine import GameBatch
from crib_env.game_records import read_records
from crib_env.games import make_rules
from crib_env.rendering.layout import Board


class FirstMove:
    def act(self, view, rng):
        return view.legal_moves[0]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_figures_agree_with_a_count_of_the_replayed_games(players, tmp_path):
    sides = 3 if players == 3 else 2
    result = tournament(
        {"a": "greedy", "b": "random"},
        games=36,
        env_args={"players": players},
        gauntlet=True,
        out=tmp_path,
        record=True,
    )
    seen, margins = Counter(), []
    for record in read_records(tmp_path / "games.jsonl", replay=False):
        side, events = record.agents.index("a"), record.replay().events
        own, others = record.scores[side], [s for k, s in enumerate(record.scores) if k != side]
        margins.append(own - np.mean(others))
        dealt_first = events[0].seat % sides == side
        seen.update(
            wins=own == 121,
            skunks=own == 121 and min(others) <= 90,
            double_skunks=own == 121 and min(others) <= 60,
            first_deals=dealt_first,
            first_deal_wins=dealt_first and own == 121,
        )
        for event in events:
            if event.kind == "deal":
                role = "dealer" if event.seat % sides == side else "pone"
                seen[role] += 1
            elif event.points and event.seat % sides == side:
                source = event.kind if event.kind in ("heels", "hand", "crib") else "pegging"
                seen[f"{role}_{source}"] += event.points

    (match,), ours = result.matches, result.standings[0]
    assert (match.agents, match.games, ours.agent) == (("a", "b"), len(margins), "a")
    assert match.win_rate == ours.mean == pytest.approx(seen["wins"] / 36)
    assert (match.skunks[0], match.double_skunks[0]) == (seen["skunks"], seen["double_skunks"])
    assert ours.first_dealer_games == seen["first_deals"]
    assert ours.first_dealer_wins == seen["first_deal_wins"]
    assert len(ours.points) == 6
    for name, mean in ours.points.items():
        assert mean == pytest.approx(seen[name] / seen[name.partition("_")[0]])
    by_block = np.reshape(margins, (-1, sides)).mean(axis=1)
    assert match.margin == pytest.approx(by_block.mean())
    assert match.margin_interval == pytest.approx(
        stats.ttest_1samp(by_block, 0).confidence_interval()
    )


@pytest.mark.parametrize("target", [20, 31, 61, 70, 121])
def test_the_board_and_the_tournament_agree_on_skunks(target, tmp_path):
    settings = {"games": 200, "env_args": {"target": target}, "out": tmp_path, "record": True}
    (match,) = tournament(["heuristic", "random"], **settings).matches
    records = read_records(tmp_path / "games.jsonl", replay=False)
    line = Board(target).skunk_line
    skunked = sum(line is not None and min(record.scores) <= line for record in records)
    assert sum(match.skunks) == skunked
    assert skunked or target <= 31


def test_a_loser_on_0_in_a_game_to_61_is_skunked_but_not_doubly():
    rules = make_rules("Cribbage-v0", target=61)
    games = GameBatch(rules, 2).games
    games["scores"][:, 0], games["winner"] = 61, 0
    totals = count_match(rules, games).totals
    assert (totals["skunks"].sum(), totals["double_skunks"].sum()) == (2, 0)


@pytest.mark.parametrize(
    ("players", "seatings"),
    [(2, ["ab", "ba"]), (3, ["abb", "bab", "bba", "baa", "aba", "aab"]), (4, ["abab", "baba"])],
)
def test_agents_rotate_through_every_seat_on_the_same_deal(players, seatings, tmp_path):
    games = 3 if players == 3 else 2
    agents = {"a": "greedy", "b": "random"}
    tournament(agents, games=games, env_args={"players": players}, out=tmp_path, record=True)
    records = list(read_records(tmp_path / "games.jsonl"))
    assert ["".join(record.agents) for record in records] == seatings
    assert len({next(record.steps()).view(0) for record in records}) == 1


@pytest.mark.parametrize(("players", "even"), [(2, 1 / 2), (3, 1 / 3), (4, 1 / 2)])
@pytest.mark.parametrize("agent", ["heuristic", FirstMove()])
def test_an_agent_against_itself_is_exactly_even(agent, players, even):
    result = tournament([agent, agent], games=12, env_args={"players": players})
    for match in result.matches:
        assert match.win_rate == round(even, 14)
        assert match.interval[0] < even < match.interval[1]
        assert (match.margin, match.better) == (0, None)
    assert [row.mean for row in result.standings] == [round(even, 14)] * 2
    assert "cannot be told apart" in str(result)


def test_the_baselines_rank_as_their_definition_says():
    result = tournament(["random", "greedy", "heuristic"], games=6000, seed=1)
    assert [row.agent for row in result.standings] == ["heuristic", "greedy", "random"]
    for match, known in zip(result.matches, [0.012, 0.007, 0.394], strict=True):
        assert match.interval[0] < known < match.interval[1]
        assert match.better == match.agents[1]


def test_a_match_depends_on_the_seed_and_stream_but_not_on_who_else_plays():
    def match(*others, **settings):
        return tournament(["heuristic", "greedy", *others], games=200, **settings).matches[0]

    assert match() == match("random") == match("random", gauntlet=True)
    assert match() != match(seed=1)
    assert match() != match(stream="selection")


def test_a_gauntlet_plays_only_the_first_agents_matches_and_ranks_by_rating():
    result = tournament(["greedy", "heuristic", "random"], games=1000, gauntlet=True)
    assert [m.agents for m in result.matches] == [("greedy", "heuristic"), ("greedy", "random")]
    assert [row.agent for row in result.standings] == ["heuristic", "greedy", "random"]
    assert result.standings[1].mean > result.standings[0].mean


def test_recording_changes_no_result(tmp_path):
    plain = tournament(["random", "greedy"], games=20)
    recorded = tournament(["random", "greedy"], games=20, out=tmp_path, record=True)
    assert recorded.standings == plain.standings


def test_an_agent_with_memory_gets_a_fresh_player_for_each_game():
    players = []

    class Remembering(FirstMove):
        def new_game(self):
            players.append(FirstMove())
            return players[-1]

    tournament([Remembering(), "random"], games=6)
    assert len(players) == 6


def test_a_policy_is_asked_in_batches():
    batches = []

    def policy(observations, masks):
        batches.append(len(observations))
        return masks

    tournament([crib_agents.from_policy(policy), "random"], games=200)
    assert max(batches) == 200


@pytest.mark.parametrize("env", ["CribbageGrid-v0", "CribbageSolitaire-v0", "CribbageSquares-v0"])
def test_a_solitaires_figures_agree_with_its_records(env, tmp_path):
    result = tournament(["greedy", "random"], env, games=20, out=tmp_path, record=True)
    records = list(read_records(tmp_path / "games.jsonl"))
    assert [record.row for record in records] == 2 * list(range(20))
    scores = {
        row.agent: [r.scores[0] for r in records if row.agent in r.agents]
        for row in result.standings
    }
    for row in result.standings:
        own = np.array(scores[row.agent])
        assert row.mean == pytest.approx(own.mean()) == sum(row.points.values())
        assert row.interval == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())
        assert row.histogram == np.bincount(own).tolist()
        assert row.goals
        for goal in row.goals:
            assert goal.rate == pytest.approx((own >= goal.score).mean())
    paired = stats.ttest_rel(scores["greedy"], scores["random"]).confidence_interval()
    assert result.differences[0].interval == pytest.approx(paired)
    assert "matches" not in result.to_dict()


def test_one_agent_and_one_game_make_a_solitaire_tournament(tmp_path):
    result = tournament(["greedy"], "CribbageSquares-v0", games=1, out=tmp_path)
    assert result.standings[0].interval == (0, 1000)
    assert result.differences == []


def test_a_group_is_one_row_whose_interval_covers_the_spread_of_its_runs():
    runs = ["heuristic", "greedy", "heuristic"]
    result = tournament({"mixed": runs, "alike": ["greedy"] * 3}, games=2000)
    alone = tournament(["heuristic", "greedy"], games=2000).matches[0]
    (match,), mixed = result.matches, result.standings[0]
    rates = [alone.win_rate, 0.5, alone.win_rate]
    assert list(mixed.runs.values()) == pytest.approx(rates)
    assert (match.games, match.win_rate) == (9 * 2000, pytest.approx(np.mean(rates)))
    over_runs = stats.ttest_1samp(rates, 0).confidence_interval()
    assert match.interval == pytest.approx(over_runs, abs=0.002)
    assert match.better is None
    assert mixed.rating_interval[0] < 0 < mixed.rating_interval[1]


def test_a_group_of_identical_runs_is_no_surer_than_one_of_them():
    group = tournament({"a": ["heuristic"] * 3, "b": "greedy"}, games=400).matches[0]
    alone = tournament({"a": "heuristic", "b": "greedy"}, games=400).matches[0]
    assert group.interval == pytest.approx(alone.interval)


def test_sprt_stops_early_on_either_side():
    stronger = tournament(["heuristic", "greedy"], sprt=True)
    weaker = tournament(["greedy", "heuristic"], sprt=True)
    assert (stronger.sprt.accepted, weaker.sprt.accepted) == ("H1", "H0")
    assert stronger.complete
    assert stronger.matches[0].games < 3000
    assert "SPRT is undecided" in str(tournament(["heuristic", "greedy"], games=10, sprt=True))


def test_games_are_rounded_up_to_whole_blocks_with_a_notice():
    with pytest.warns(UserWarning, match="playing 8 games, not 7"):
        assert tournament(["greedy", "random"], games=7).matches[0].games == 8


def test_the_same_agent_twice_gets_two_labels():
    result = tournament(["greedy", "greedy", FirstMove()], games=2)
    assert {row.agent for row in result.standings} == {"greedy", "greedy#2", "FirstMove"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": ["greedy"]}, "at least two agents"),
        ({"agents": [], "env": "CribbageGrid-v0"}, "at least one agent"),
        ({"agents": "greedy"}, "a list of specs"),
        ({"agents": ["greedy", "gredy"]}, "did you mean 'greedy'"),
        ({"agents": {"": "greedy", "b": "random"}}, "label must be some text"),
        ({"agents": {"a": ["greedy"], "b": "random"}}, "at least two runs"),
        ({"agents": ["greedy"] * 65}, "play a gauntlet"),
        ({"agents": ["greedy"] * 3, "sprt": True}, "exactly two agents"),
        ({"games": 0}, "games must be an integer"),
        ({"games": 1e3}, "games must be an integer"),
        ({"seed": 0.5}, "seed must be an integer"),
        ({"env_args": {"episode": "deal"}}, "whole games"),
        ({"env_args": {"players": 5}}, "players must be"),
        ({"env_args": "target=61"}, "must be a dict"),
        ({"on_error": "ignore"}, "stop, forfeit"),
        ({"move_timeout": float("nan")}, "move_timeout must be above 0"),
        ({"record": True}, "record=True needs a folder: add out"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 2, "scheduler": "127.0.0.1:1"}, "only one of"),
    ],
)
def test_bad_settings_are_refused_by_name(arguments, message):
    with pytest.raises(CribError, match=message):
        tournament(**{"agents": ["greedy", "random"]} | arguments)
