import csv
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import crib_agents
from cli_kit import crib
from crib_agents import team, tournament
from crib_agents.tournaments.entrants import list_entries
from crib_env import CribError
from crib_env.players.specs import with_delegate

FOUR = {"players": 4}


class First:
    def act(self, view, rng):
        return view.legal_moves[0]


def read_games(folder):
    return [json.loads(line) for line in (folder / "games.jsonl").read_text().splitlines()]


def outputs(result, folder):
    files = "report.html", "standings.csv", "matches.csv"
    return [str(result), *((folder / name).read_text(encoding="utf-8") for name in files)]


@pytest.mark.parametrize("agent", ["heuristic", First()], ids=["batched", "python"])
def test_a_team_of_one_agent_twice_has_that_agents_result(agent):
    alone, twice = (
        tournament({"a": entry, "b": "greedy"}, games=20, env_args=FOUR).matches
        for entry in (agent, team(agent, agent))
    )
    assert alone == twice


def test_a_mixed_team_lies_between_its_partners():
    agents = {
        "bots": "greedy",
        "mixed": team("heuristic", "random"),
        "h": "heuristic",
        "r": "random",
    }
    result = tournament(agents, games=600, gauntlet=True)
    assert result.settings["env_args"]["players"] == 4
    mixed, strong, weak = (match.interval for match in result.matches)
    assert strong[1] < mixed[0] and mixed[1] < weak[0]
    assert "mixed is a team of heuristic and random." in str(result)


def test_partners_sit_opposite_and_take_every_seat_and_both_orders(tmp_path):
    agents = {"a": team("heuristic", "random"), "b": team("greedy", First())}
    tournament(agents, games=4, out=tmp_path, record=True)
    tables = [game["agents"] for game in read_games(tmp_path)]
    assert tables[:2] == [["a[1]", "b[1]", "a[2]", "b[2]"], ["b[2]", "a[2]", "b[1]", "a[1]"]]
    assert len({(seat, label) for table in tables for seat, label in enumerate(table)}) == 16
    follows = Counter((table[seat - 1], table[seat]) for table in tables for seat in range(4))
    assert len(follows) == 8 and set(follows.values()) == {2}


def test_each_partner_makes_the_moves_of_the_seat_that_names_it(tmp_path):
    seats = []

    class Noting(First):
        def new_game(self):
            return Noting()

        def act(self, view, rng):
            if not hasattr(self, "seat"):
                self.seat = view.seat
                seats.append(view.seat)
            return super().act(view, rng)

    tournament({"a": team("random", Noting()), "b": "greedy"}, games=8, out=tmp_path, record=True)
    assert seats == [game["agents"].index("a[2]") for game in read_games(tmp_path)]


def test_a_team_of_batched_agents_plays_in_batches():
    sizes = []

    def policy(observations, masks):
        sizes.append(len(masks))
        return masks

    agent = crib_agents.from_policy(policy, **FOUR)
    tournament([team(agent, "heuristic"), "greedy"], games=200)
    assert max(sizes) > 100


def test_a_team_resumes_and_plays_alike_on_workers(tmp_path):
    agents = {"a": [team("heuristic", "random"), team("greedy", First())], "b": "greedy"}
    whole = tournament(agents, games=8, out=tmp_path)
    assert tournament(agents, games=8, out=tmp_path, resume=True).matches == whole.matches
    with ThreadPoolExecutor(2) as pool:
        assert tournament(agents, games=8, executor=pool).matches == whole.matches
    agents["a"][0] = team("heuristic", "greedy")
    with pytest.raises(CribError, match=r"a/1\[2\]"):
        tournament(agents, games=8, out=tmp_path, resume=True)
    vouched = tournament(agents, games=8, out=tmp_path, resume=True, same_agents=True)
    assert "vouched for" in str(vouched) and "vouched for" not in str(whole)


@pytest.mark.parametrize("game", [{"env_args": {"players": 2}}, {"env": "CribbageGrid-v0"}])
def test_a_team_needs_four_players(game):
    with pytest.raises(CribError, match="needs Cribbage-v0 with four players"):
        tournament([team("greedy", "random"), "greedy"], **game)


def test_the_command_line_takes_teams():
    done = crib(
        "tournament", "--players", 4, "--team", "m=heuristic,random", "greedy", "--games", 4
    )
    assert done.status == 0 and "m is a team of heuristic and random." in done.out
    assert crib("tournament", "--team", "m=random", "greedy").refuses("NAME=SPEC,SPEC")


def test_a_group_is_labelled_as_one_in_every_output(tmp_path):
    agents = {"mixed": ("heuristic", "random"), "bots": "greedy"}
    result = tournament(agents, games=4, env_args=FOUR, out=tmp_path)
    assert all("group of 2 runs" in text for text in outputs(result, tmp_path))
    matches = str(result).partition("Matches of partnerships")[2].partition("Runs")[0]
    assert "mixed (group of 2 runs)" in matches


def test_a_folder_of_seeds_is_a_group_and_its_models_are_opened_only_by_name(tmp_path):
    for run in ("seed-10", "seed-2"):
        (tmp_path / run).mkdir()
    (tmp_path / "seed-2" / "best.safetensors").touch()
    with pytest.raises(CribError, match="seed-10 holds no agent yet"):
        list_entries([tmp_path])
    (model := tmp_path / "seed-10" / "best.zip").touch()
    with pytest.raises(CribError, match="if you trust it, write sb3:"):
        list_entries([tmp_path])
    specs = [entry.given for entry in list_entries([f"sb3:{tmp_path}"])]
    assert specs == [str(tmp_path / "seed-2"), f"sb3:{model}"]


def test_every_output_names_a_delegate(tmp_path):
    with_delegate(crib_agents.load("ppo"), "discard", "expert").save(tmp_path / "a.safetensors")
    result = tournament({"a": tmp_path / "a.safetensors", "b": "random"}, games=2, out=tmp_path)
    assert all("delegate expert pegs" in text for text in outputs(result, tmp_path))
    assert result.to_dict()["settings"]["delegates"] == {"a": {"name": "expert", "phase": "peg"}}
    with (tmp_path / "matches.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["remark"], row["opposing_remark"]) == ("delegate expert pegs", "")


def test_a_search_is_not_called_the_expert():
    text = str(tournament({"mine": "montecarlo?n=2", "best": "expert"}, games=2))
    assert "mine is version 2 of montecarlo." in text and "best is version 2 of the expert." in text


def test_all_broken_entrants_are_named_at_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ada.safetensors").write_bytes(b"cut short")
    Path("bo.safetensors").write_bytes(b"")
    Path("cy.py").write_text("1 / 0")
    done = crib(
        "tournament", "ada.safetensors", "greedy", "bo.safetensors", "cy:Bot", "di=hueristic"
    )
    assert done.refuses("4 agents", "'ada.safetensors'", "'bo.safetensors'", "ZeroDivision", "'di'")


@pytest.mark.parametrize("gauntlet", [False, True])
def test_many_agents_print_as_ranks_with_their_equals_marked(gauntlet):
    agents = ["greedy"] * 4 + ["heuristic"] * 2 + ["random"]
    result = tournament(agents, games=1000, gauntlet=gauntlet)
    lines = str(result).splitlines()
    assert len(lines) < 16 and "Matches" not in lines
    rows = [line.split() for line in lines if line.strip()[:1].isdigit()]
    assert [row[0] for row in rows] == [*"1234567"] and rows[6][1] == "random"
    assert rows[0][-1] == "2" and rows[3][-2:] == ["3,", "5-6"] and rows[6][-1].endswith("%")


def test_on_threads_an_agent_may_hold_a_lock():
    lock, calls = threading.Lock(), Counter()

    class Client(First):
        def __init__(self, lock):
            self.lock = lock

        def new_game(self):
            return Client(self.lock)

        def act(self, view, rng):
            with self.lock:
                calls["agent"] += 1
            return super().act(view, rng)

    def policy(observations, masks):
        with lock:
            calls["policy"] += 1
        return masks

    agents = [Client(lock), crib_agents.from_policy(policy)]
    with ThreadPoolExecutor(2) as pool:
        threaded = tournament(agents, games=8, executor=pool)
    assert len(calls) == 2 and threaded.matches == tournament(agents, games=8).matches
