import pickle

import numpy as np
import pytest

pytest.importorskip("pyspiel")

import pyspiel
from open_spiel.python import policy, rl_agent_policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability

import crib_agents
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.strategies import Decisions
from crib_env import CribError, Game, encode
from crib_env.cards import RANKS
from crib_env.envs.openspiel import to_agent

PEGGING = "CribbagePegging-v0"
SMALL = ["5T", "78", pytest.param("456", marks=pytest.mark.slow)]


def load(ranks):
    return pyspiel.load_game("crib_pegging", {"ranks": ranks})


@pytest.mark.parametrize("ranks", ["456", "a 5 10", RANKS])
def test_it_passes_their_own_checks(ranks):
    pyspiel.random_sim_test(load(ranks), num_sims=4, serialize=True, verbose=False)


def test_it_plays_our_game_and_shows_our_observations():
    rng = np.random.default_rng(0)
    for _ in range(30):
        state, hands = load("A569K").new_initial_state(), []
        while state.is_chance_node():
            actions, chances = zip(*state.chance_outcomes(), strict=True)
            hands.append(state.action_to_string(action := rng.choice(actions, p=chances))[-4:])
            state.apply_action(action)
        ours = Game(env=PEGGING, ranks="A569K", dealer=1, hands=hands)
        while not ours.over:
            assert state.current_player() == ours.to_move
            for seat in range(2):
                assert np.array_equal(state.information_state_tensor(seat), encode(ours.view(seat)))
            ours.play(state.action_to_string(action := rng.choice(state.legal_actions())))
            state.apply_action(action)
        assert state.returns()[0] == -state.returns()[1] == ours.scores[0] - ours.scores[1]


@pytest.mark.parametrize("ranks", [*SMALL, pytest.param("A9K", marks=pytest.mark.slow)])
def test_their_exploitability_of_a_random_mixture_is_ours(ranks):
    game = load(ranks)
    mixture = policy.TabularPolicy(game).copy_with_noise(1, 1, np.random.RandomState(0))
    ours, theirs = crib_agents.exploitability(to_agent(mixture)), exploitability.nash_conv
    assert ours.value == pytest.approx(theirs(game, mixture) / 2, abs=1e-6)
    assert len(np.unique(mixture.state_in, axis=0)) == len(mixture.states)
    solved = game_of(sum(1 << RANKS.index(rank) for rank in ranks))
    with_a_choice = (mixture.legal_actions_mask.sum(axis=1) > 1).sum()
    blank = np.zeros(solved.tree.strategy_size)
    decisions = Decisions(solved, len(blank), with_ties=True)
    assert decisions.fill(blank, lambda at, hands: np.ones((len(at), 13))) == with_a_choice


@pytest.mark.parametrize("ranks", SMALL)
@pytest.mark.parametrize("kind", [cfr.CFRPlusSolver, pyspiel.CFRPlusSolver])
def test_their_cfr_runs_and_we_agree_on_its_result(ranks, kind):
    game = load(ranks)
    solver = kind(game)
    for _ in range(5):
        solver.evaluate_and_update_policy()
    ours = crib_agents.exploitability(to_agent(solver.average_policy(), game)).value
    theirs = pyspiel if kind is pyspiel.CFRPlusSolver else exploitability
    assert ours == pytest.approx(theirs.exploitability(game, solver.average_policy()), abs=1e-6)
    assert ours < crib_agents.exploitability("random", PEGGING, {"ranks": ranks}).value / 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["policy_gradient", "nfsp"])
def test_their_learners_run_and_become_agents(kind):
    module = pytest.importorskip(f"open_spiel.python.pytorch.{kind}")
    game = load("456")
    env = rl_environment.Environment(game)
    size = env.observation_spec()["info_state"][0]
    learners = {
        seat: module.NFSP(seat, size, 13, [16], 1000, 0.1, min_buffer_size_to_learn=128)
        if kind == "nfsp"
        else module.PolicyGradient(seat, size, 13, num_critic_before_pi=2)
        for seat in range(2)
    }
    env.seed(0)
    for _ in range(400):
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.current_player()].step(step).action])
        for learner in learners.values():
            learner.step(step)
    assert all(any(loss is not None for loss in learner.loss) for learner in learners.values())
    for learner in learners.values() if kind == "nfsp" else ():
        learner._mode = module.MODE.AVERAGE_POLICY
    joint = rl_agent_policy.JointRLAgentPolicy(game, learners, use_observation=False)
    assert 0 < crib_agents.exploitability(to_agent(joint)).value < 8


def test_an_agent_plays_and_can_be_sent_to_a_worker():
    agent = pickle.loads(pickle.dumps(to_agent(policy.UniformRandomPolicy(load("456")))))
    view = Game(env=PEGGING, ranks="456", dealer=1, hands=["4456", "5566"]).view()
    assert list(agent.probabilities(view).values()) == pytest.approx([1 / 3] * 3)
    assert agent.act(view, np.random.default_rng(0)) in view.legal_moves


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: load("44"), "has 4 twice"),
        (lambda: to_agent("cfr"), "action_probabilities"),
        (lambda: to_agent(pyspiel.UniformRandomPolicy(load("5T"))), "does not know its game"),
        (lambda: to_agent(policy.TabularPolicy(pyspiel.load_game("kuhn_poker"))), "kuhn_poker"),
        (lambda: load("5T").new_initial_state().apply_action(99), "not legal"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(CribError, match=cause):
        call()


def test_ismcts_can_resample_what_a_player_has_not_seen():
    from open_spiel.python.algorithms import ismcts, mcts

    game, rng = pyspiel.load_game("crib_pegging", {"ranks": "A59K"}), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 8, random_state=rng)
    state, others = game.new_initial_state(), set()
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
            continue
        player = state.current_player()
        for _ in range(10):
            drawn = state.resample_from_infostate(player, rng.random)
            assert drawn.information_state_string(player) == state.information_state_string(player)
            others.add(drawn.dealt)
        state.apply_action(bot.step(state))
    assert len(others) > 5
