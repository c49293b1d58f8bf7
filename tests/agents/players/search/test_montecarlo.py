import hashlib
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import crib_agents
from crib_agents import load
from crib_agents.players.search.player import MonteCarlo
from crib_env import CribError, Game, to_action
from crib_env.cards import DECK, parse_cards, spell
from crib_env.players.specs import infer_game
from env_kit import GRID, PEGGING, SQUARES, every_variant, positions, steps, told


@every_variant
def test_it_has_one_move_for_a_view_however_it_is_asked(env_id, arguments):
    agent, env = load("montecarlo?n=3", env_id, **arguments), gym.make(env_id, **arguments)
    batch = env.unwrapped.episodes.batch
    for _, step in zip(range(5), steps(env, seed=0), strict=False):
        if not step.ended:
            move = agent.act(step.view, np.random.default_rng())
            assert batch.actions_of(batch.seating.register(agent), batch.rows)[0] == to_action(
                step.view, move
            )
            assert agent.probabilities(step.view)[move] == 1
            values = agent.values(step.view, agent.units(step.view))
            assert values[move] == max(values.values())


@pytest.mark.parametrize(
    ("players", "digest"), [(2, "64555daf492c"), (3, "46884afa0b11"), (4, "409e6372e5c4")]
)
def test_the_play_of_its_version_never_changes(players, digest):
    agent, game = load("montecarlo", players=players), Game(players, target=45, seed=0)
    while not game.over:
        game.play(agent.act(game.view()))
    assert agent.version == 2
    assert hashlib.sha256(repr(game.moves).encode()).hexdigest().startswith(digest)


def test_another_seed_gives_other_draws():
    view = Game(seed=0).view()
    first, again, other = (load(f"montecarlo?n=9&seed={s}").values(view, "points") for s in "001")
    assert first == again != other


def test_near_the_end_it_plays_for_the_win():
    agent, deal = load("montecarlo"), (["AC 2D 3H 4S KC KD", "5C 6C 7C 8C 9C TC"], "QS")
    early, late = (Game(dealer=0, scores=s, deals=[deal]) for s in ((0, 0), (120, 120)))
    assert (agent.units(early.view()), agent.units(late.view())) == ("points", "win")
    assert agent.units(Game(env=PEGGING, seed=0).view()) == "points"
    game = told("4C 5D KH AS 2C 3C", "6S 9D 9H 9S 2D 3D", "8S", "4C 6S", scores=(116, 120))
    assert spell(agent.act(game.view())) == "5D"
    assert max(agent.values(game.view()).values()) == 1


def test_it_outscores_greedy_in_squares():
    result = crib_agents.tournament(["montecarlo?n=20", "greedy"], SQUARES, games=12)
    assert result.differences[0].better == "montecarlo?n=20"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("montecarlo?n=0", "n must be an integer from 1"),
        ("montecarlo?n=many", "n must be"),
        ("montecarlo?draws=5", "the choices are n, policy, seed"),
        ("montecarlo?policy=cmd:true", "unknown policy"),
        ("montecarlo?policy=os:getcwd", "unknown policy"),
        ("montecarlo?policy=montecarlo", "unknown policy"),
    ],
)
def test_a_bad_option_is_refused(spec, cause):
    with pytest.raises(CribError, match=cause):
        load(spec)


def test_pruning_keeps_the_move_whose_value_is_best():
    agent, pruned = load("montecarlo?n=200"), 0
    for _, game in zip(range(30), positions(Game(seed=3)), strict=False):
        view = game.view()
        kept, whole = (agent._means(view, "points", prune)["points"] for prune in (True, False))
        assert max(whole, key=whole.get) in kept
        pruned += len(whole) - len(kept)
    assert pruned > 40


def test_it_throws_a_five_to_its_partners_crib_and_to_no_other():
    hand, agent = parse_cards("5S 2H 3H 4S 9D"), load("montecarlo", players=4)
    rest = [card for card in DECK if card not in hand]
    for dealer, thrown in ((1, "9D"), (2, "5S"), (3, "9D")):
        game = Game(4, dealer=dealer, deals=[([hand, rest[:5], rest[5:10], rest[10:15]], rest[20])])
        while game.to_move:
            game.play(game.legal_moves[0])
        assert spell(agent.act(game.view())) == thrown


def test_it_sets_up_a_count_for_its_partner():
    game, heuristic = Game(4, seed=233), load("heuristic", players=4)
    for _ in range(16):
        game.play(heuristic.act(game.view()))
    # The next opponent has no cards left, so its partner can make 31 on a count of 21.
    view = game.view()
    assert (view.count, spell(view.hand), game.state().hands[0]) == (16, "5D JH", ())
    assert spell(load("montecarlo", players=4).act(view)) == "5D" != spell(heuristic.act(view))


@pytest.mark.parametrize("name", ["run-v1", "run-v1/best.safetensors"])
def test_its_policy_may_be_a_run_folder_or_an_agent_file(name):
    path, view = Path(__file__).parents[3] / "samples" / name, Game(seed=0).view()
    agent = load(f"montecarlo?n=5&policy={path}")
    assert agent.digest == load(path).digest
    assert agent.values(view, "points") != load("montecarlo?n=5").values(view, "points")


def test_it_plays_the_game_that_its_policy_was_made_for(tmp_path):
    load("ppo", GRID).save(path := tmp_path / "grid.safetensors")
    assert infer_game([f"montecarlo?policy={path}"])[0] == GRID


@pytest.mark.parametrize("policy", ["bot:Bot", "bot%3ABot", "bot.py", "sb3:bot.py"])
def test_no_policy_runs_a_users_code(policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text("open('ran', 'w').close()")
    with pytest.raises(CribError):
        load(f"montecarlo?policy={policy}")
    assert not Path("ran").exists()


def test_its_policy_must_play_the_game():
    with pytest.raises(CribError, match="heuristic does not play CribbageSquares-v0"):
        load("montecarlo?policy=heuristic", SQUARES)


def test_in_the_pegging_game_its_seat_changes_nothing():
    player, hands = load("montecarlo?n=3&policy=random", PEGGING), ["A 5 9 K", "6 9 9 K"]
    first = Game(env=PEGGING, dealer=1, hands=hands)
    second = Game(env=PEGGING, dealer=0, hands=hands[::-1])
    while not first.over:
        assert player.values(first.view()) == player.values(second.view())
        move = first.legal_moves[-1]
        first.play(move)
        second.play(move)


def test_it_is_measured_on_the_thread_that_ctrl_c_reaches():
    threads = set()

    class Interrupted(MonteCarlo):
        def choose(self, rules, games, rows):
            threads.add(threading.current_thread())
            raise KeyboardInterrupt

    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        crib_agents.exploitability(Interrupted(), PEGGING, {"ranks": "A45TJK"})
    assert threads == {threading.current_thread()}
