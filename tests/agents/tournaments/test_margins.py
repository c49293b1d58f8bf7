"""Tournaments of a game that is played for its margin."""

import csv
import json

import numpy as np
import pytest
from scipy import stats

from crib_agents import tournament
from crib_env import CribError
from crib_env.game_records import read_records

GAME = {"env": "CribbagePegging-v0", "env_args": {"ranks": "A569K"}}


class Illegal:
    def act(self, view, rng):
        return "2"


def test_figures_agree_with_the_replayed_games(tmp_path):
    agents = {"a": "heuristic", "b": "random"}
    result = tournament(agents, games=120, out=tmp_path, record=True, **GAME)
    margins, deals = [], []
    for record in read_records(tmp_path / "games.jsonl", replay=False):
        seat = record.agents.index("a")
        deals.append(record.replay().events[0].seat == seat)
        margins.append(record.scores[seat] - record.scores[1 - seat])
    margins, (match,), (best, worst) = np.array(margins), result.matches, result.standings
    assert np.reshape(deals, (-1, 2)).sum(axis=1).tolist() == [1] * 60
    interval = stats.ttest_1samp(margins.reshape(-1, 2).mean(axis=1), 0).confidence_interval()
    assert match.margin == best.mean == -worst.mean == pytest.approx(margins.mean())
    assert match.margin_interval == best.interval == pytest.approx(tuple(interval))
    assert match.ties == np.sum(margins == 0) > 0
    assert match.win_rate == pytest.approx(np.mean(np.sign(margins) + 1) / 2)
    assert (match.better, match.skunks, match.double_skunks) == ("a", (0, 0), (0, 0))
    assert list(best.points) == ["dealer_pegging", "pone_pegging"]
    assert (sum(best.points.values()) - sum(worst.points.values())) / 2 == pytest.approx(best.mean)

    assert json.loads((tmp_path / "results.json").read_text())["matches"][0]["ties"] == match.ties
    (row,) = csv.DictReader((tmp_path / "matches.csv").read_text().splitlines())
    assert int(row["ties"]) == match.ties
    for shown in (str(result), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert f"{match.margin:+.3f}" in shown
        assert "skunk" not in shown and "Elo" not in shown


def test_equals_are_exactly_even_in_spite_of_ties():
    (match,) = tournament(["greedy", "greedy"], games=200, **GAME).matches
    assert (match.margin, match.win_rate, match.better) == (0, 0.5, None)
    assert match.ties > 0


def test_a_gauntlet_ranks_by_the_differences_of_margins():
    result = tournament(["greedy", "random", "heuristic"], games=2000, gauntlet=True, **GAME)
    ratings = {row.agent: row.rating for row in result.standings}
    assert list(ratings.values()) == sorted(ratings.values(), reverse=True)
    assert sum(ratings.values()) == pytest.approx(0)
    for match in result.matches:
        assert ratings["greedy"] - ratings[match.agents[1]] == pytest.approx(match.margin)


def test_a_group_lists_the_margin_of_each_run():
    result = tournament({"runs": ["greedy", "heuristic"], "bot": "random"}, games=200, **GAME)
    assert np.mean(list(result.standings[0].runs.values())) == pytest.approx(
        result.matches[0].margin
    )


def test_a_forfeit_is_no_tie():
    (match,) = tournament(["greedy", Illegal()], games=4, on_error="forfeit", **GAME).matches
    assert (match.margin, match.win_rate, match.ties, match.forfeits) == (61, 1, 0, (0, 4))


def test_a_resume_gives_the_same_result(tmp_path):
    def stop(done, total):
        if done > 600:
            raise KeyboardInterrupt

    settings = {"agents": ["greedy", "random"], "games": 1500, **GAME}
    with pytest.raises(KeyboardInterrupt):
        tournament(**settings, out=tmp_path, progress=stop)
    assert tournament(**settings, out=tmp_path, resume=True) == tournament(**settings)


def test_sprt_is_refused_by_name():
    with pytest.raises(CribError, match="CribbagePegging-v0 is played for the margin"):
        tournament(["greedy", "random"], sprt=True, **GAME)
