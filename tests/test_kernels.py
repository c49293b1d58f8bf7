"""A little work for every kernel, which `make memcheck` watches under valgrind.

That check fails if these tests miss a kernel. Python is about fifty times slower there, so keep
each test small. What the kernels compute is tested in depth elsewhere.
"""

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.expert import keep_counts, race
from crib_agents.expert.discards import CribMeans, Estimates
from crib_agents.expert.tables import load_tables
from crib_agents.expert.win_table import build_win_table
from crib_agents.exploiters.attacks import watch_discards
from crib_agents.pegging.hands import HANDS
from crib_agents.pegging.tree import POSITION
from crib_agents.solitaires.planning import planner
from crib_agents.solitaires.players import GridExpert, SquaresExpert
from crib_agents.solitaires.weights import Weights
from crib_env import Game
from crib_env.game_records import read_records
from crib_env.games import make_rules
from crib_env.players.networks import ActionFeatures
from env_kit import CRIBBAGE, GRID, PATIENCE, PEGGING, SQUARES, legal_actions, positions

pytestmark = pytest.mark.rules
GAMES = [(CRIBBAGE, {"target": 31}), (GRID, {}), (PATIENCE, {}), (SQUARES, {}), (PEGGING, {})]
every_game = pytest.mark.parametrize(("env", "env_args"), GAMES, ids=str)
SMALL_DECK = {"env": PEGGING, "env_args": {"ranks": "A5K"}}


def episodes(env, **env_args):
    """Yield a small batch's observations at each random step, until some episode has ended."""
    envs, rng = gym.make_vec(env, 8, **env_args), np.random.default_rng(0)
    observations, infos = envs.reset(seed=0)
    ended = np.zeros(8, bool)
    while not ended.any():
        yield observations
        observations, _, ended, _, infos = envs.step(legal_actions(infos["action_mask"], rng))


@every_game
def test_features_follow_from_raw_observations(env, env_args):
    expand = make_rules(env, **env_args).observations.expand
    kinds = (
        episodes(env, observation=kind, **env_args) for kind in ("raw", "lookahead", "compact")
    )
    for raw, lookahead, compact in zip(*kinds, strict=True):
        np.testing.assert_allclose(np.hstack(expand(raw)), np.hstack([lookahead, compact]), 0, 1e-5)


@pytest.mark.parametrize(
    ("env", "env_args"),
    [(CRIBBAGE, {"episode": "deal", "start_scores": [(0, 0), (9, 9)]}), (PATIENCE, {})],
    ids=str,
)
def test_expected_rewards_change_no_observation(env, env_args):
    plain, expected = (episodes(env, reward=r, **env_args) for r in ("points", "expected"))
    assert np.array_equal(next(plain), next(expected))
    assert len(list(plain)) == len(list(expected))


@every_game
def test_resampling_keeps_what_the_mover_sees(env, env_args):
    rng = np.random.default_rng(0)
    for game in positions(Game(env=env, seed=0, **env_args)):
        if not game.over:
            assert Game.from_view(game.view(), rng).view().legal_moves == game.view().legal_moves


@every_game
def test_the_players_finish_their_games(env, env_args):
    agents = ["expert", "greedy", "random"]
    agents += {CRIBBAGE: ["heuristic", "nash"], GRID: ["ppo"]}.get(env, [])
    assert crib_agents.tournament(agents, env, games=2, env_args=env_args).complete


def test_a_python_agent_and_single_opponents_finish_their_games():
    class Delegating:
        def act(self, view, rng):
            return crib_agents.load("heuristic").act(view, rng)

    agents = [Delegating(), "expert", "nash"]
    assert crib_agents.tournament(agents, games=2, env_args={"target": 31}, gauntlet=True).complete


def test_the_expert_gives_each_move_a_chance_of_winning():
    expert, game = crib_agents.load("expert"), Game(seed=0, target=15)
    for _ in range(6):  # Both discards, and the first four cards.
        chances = expert.values(view := game.view())
        assert tuple(chances) == view.legal_moves and all(0 <= c <= 1 for c in chances.values())
        game.play(view.legal_moves[0])


def test_recorded_games_replay(tmp_path):
    crib_agents.tournament(["greedy"], PATIENCE, games=1, out=tmp_path, record=True)
    assert [record.replay().over for record in read_records(tmp_path / "games.jsonl")] == [True]


def test_a_network_gathers_its_inputs():
    features = ActionFeatures(np.int16([[0, 0, 1], [1, 0, 2]]))
    *_, inputs = features.gather(np.float32([[5, 6, 7]]), np.ones((1, 2), bool))
    assert inputs.tolist() == [[6], [7]]


def test_a_search_values_each_move():
    game = Game(seed=0)
    for _ in range(5):  # Far enough for the draws to weigh discards, and cards that were laid.
        view = game.view()
        assert tuple(crib_agents.rollouts(view, np.random.default_rng(0), 4)) == view.legal_moves
        game.play(view.legal_moves[0])


def test_a_solved_game_is_harder_to_exploit_than_a_policy_with_memory():
    def policy(observations, masks, states):
        return masks + states, states + 1

    agent = crib_agents.from_policy(policy, sample=True, state=[0.0], env=PEGGING, ranks="A5K")
    solved = crib_agents.solve(**SMALL_DECK, tolerance=0.05)
    assert crib_agents.exploitability(solved).value < crib_agents.exploitability(agent).value
    assert crib_agents.tournament([solved, agent], games=20).complete


@pytest.mark.parametrize("expert", [GridExpert, SquaresExpert])
def test_a_solitaires_learner_scores(expert):
    weights, games = Weights.optimistic(), make_rules(expert.env).new_states(2)
    assert planner(expert.game).learn(weights, games, 0, 5, 0.01, 0.5) > 0


def test_the_experts_tables_are_built_from_probabilities():
    tables = load_tables()
    usual, solved = tables.keep_distribution, (tables.nodes, tables.strategy)
    keeps, throws, shows = np.zeros((2, HANDS)), np.zeros((2, 13, 13)), np.zeros((30, 30, 30))
    cribs = CribMeans.of(usual.throws)
    keep_counts.count_discards(cribs, usual.peg_margins, 0, 50, keeps, throws, shows)
    pegs = keep_counts.count_pegs(*solved, usual.keeps, 1, 100, 0, 50, np.zeros(1, POSITION))
    assert (pegs.sum(), shows.sum()) == pytest.approx((1, 50))
    wins = build_win_table(pegs, shows / 50, np.zeros((1, 1)))
    assert 0 < wins.before_deal[121, 121] < 1
    assert np.isfinite(race.plain_estimates(Estimates.of(usual.pegs, wins))).all()

    ways = np.zeros((HANDS, HANDS), np.float32)
    ways[100, 1000] = 1
    records = race._play_all(*solved, ways, 0, np.zeros(1, POSITION))
    numbers = np.zeros(records.shape, np.uint32)
    chances = race._pones_chances(records[100, 1000], numbers, 9, 9, wins.before_crib)
    assert 0 <= chances[100, 1000] <= 1


def test_an_exploiter_counts_discards():
    keeps, _ = watch_discards(crib_agents.load("greedy"), make_rules(CRIBBAGE), 8, 0)
    assert (keeps > 0).all()


def test_training_plays_and_values_deals():
    from crib_training.learners.nash.deals import CribbageDeals
    from crib_training.learners.nash.turns import back_up
    from crib_training.learners.ppo.win_reward import WinShaping
    from crib_training.recipes.recipe import load_recipe

    def uniform(observations, masks):
        return np.zeros(masks.shape, np.float32)

    deals = CribbageDeals(load_recipe("nash", {"n_envs": 64}))
    deals.seed(0)
    deals.use_sample(deals.sample_deals(uniform))
    played = deals.play(uniform, 0.5)
    for turn in reversed(played.pegging):
        back_up(turn, np.zeros_like(turn.probabilities), 1.0, played.endings)
    assert np.isfinite(played.endings).all()

    shaped = WinShaping(CRIBBAGE, 8, episode="deal")
    shaped.reset(0)
    assert np.isfinite(shaped.step(shaped.masks.argmax(axis=1))[1]).all()
