import json
from importlib.metadata import EntryPoint, EntryPoints

from cli_kit import Terminal, crib, without_escapes
from crib_cli import roster
from crib_env import ENV_IDS


def test_each_agent_is_listed_with_the_games_that_it_plays():
    listed = {agent["name"]: agent for agent in json.loads(crib("agents", "--json").out)}
    assert list(listed)[:5] == ["random", "greedy", "heuristic", "expert", "montecarlo"]
    assert all(listed[name]["envs"] == list(ENV_IDS) for name in ("greedy", "expert", "montecarlo"))
    assert "Cribbage-v0" in listed["ppo"]["envs"]
    assert listed["heuristic"]["envs"] == ["Cribbage-v0", "CribbagePegging-v0"]
    for name in ("expert", "nash", "ppo"):
        assert not {"Cribbage for three", "Cribbage for four"} & set(listed[name]["games"])
    assert listed["montecarlo"]["games"] == list(roster.GAMES)
    assert all(agent["description"] for agent in listed.values())


def test_a_broken_package_is_reported_beside_the_others(monkeypatch):
    broken = EntryPoint("[red]x\x1b", "no_such_module:agent", "crib_env.agents")
    monkeypatch.setattr(roster, "agent_names", lambda: ["random", broken.name])
    monkeypatch.setattr(roster, "entry_points", lambda group: EntryPoints([broken]))
    text = without_escapes(crib("agents", stdin=Terminal()).out)
    assert "every game" in text
    assert r"[red]x\x1b  nothing" in text
    assert "Cannot be loaded" in text
