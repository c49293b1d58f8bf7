import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.utils import get_action_masks
from scipy import stats

from crib_training.learners.ppo.learner import PpoLearner, make_episodes, make_model
from crib_training.recipes.recipe import load_recipe
from env_kit import SQUARES


def collected(**settings):
    learner = PpoLearner(load_recipe("quick", {"n_envs": 16, "n_steps": 20} | settings), "cpu")
    learner.rollouts.deal(make_episodes(learner.recipe), 5)
    assert learner.rollouts.collect(5, lambda steps: True)
    return learner


@pytest.mark.parametrize(
    "settings", [{}, {"network": "mlp", "gamma": 0.9}, {"env": SQUARES}], ids=str
)
def test_a_rollout_holds_what_maskable_ppos_own_would(settings):
    """A stock model with the same weights is made to take the same actions in the same games."""
    learner = collected(**settings)
    ours, stock = learner.rollouts, make_model(learner.recipe, "cpu")
    stock.policy.load_state_dict(learner.model.policy.state_dict())
    actions = iter(torch.from_numpy(ours.actions[..., 0]).long())

    def replay(observations, action_masks):
        taken = next(actions)
        values, log_chances, _ = stock.policy.evaluate_actions(observations, taken, action_masks)
        assert get_action_masks(stock.env)[range(16), taken].all()
        return taken, values, log_chances

    stock.policy.forward = replay
    stock.env.seed(5)
    _, callback = stock._setup_learn(1)
    stock.collect_rollouts(stock.env, callback, stock.rollout_buffer, 20)
    assert ours.episode_starts[1:].any()
    for name in ("observations", "rewards", "values", "log_probs", "advantages", "returns"):
        theirs = getattr(stock.rollout_buffer, name)
        np.testing.assert_allclose(getattr(ours, name), theirs, atol=1e-4, err_msg=name)


def test_actions_are_drawn_by_the_policys_chances():
    learner = PpoLearner(
        load_recipe("quick", {"n_envs": 4000, "n_steps": 2, "network": "mlp"}), "cpu"
    )
    with torch.no_grad():
        learner.model.policy.action_net.weight.zero_()
        learner.model.policy.action_net.bias.copy_(torch.arange(28) / 5)
    learner.rollouts.deal(make_episodes(learner.recipe), 0)
    learner.rollouts.collect(0, lambda steps: True)
    discards = np.bincount(learner.rollouts.actions[0, :, 0].astype(int))
    odds = np.exp(np.arange(15) / 5)
    assert stats.chisquare(discards, 4000 * odds / odds.sum()).pvalue > 0.01


@pytest.mark.parametrize(
    ("batch_size", "sizes"), [(160, [160, 160]), (319, [320]), (150, [150, 170]), (200, [200, 120])]
)
def test_minibatches_hold_each_row_once_and_none_is_tiny(batch_size, sizes):
    rollouts = collected().rollouts
    batches = list(rollouts.get(batch_size))
    assert [len(batch.actions) for batch in batches] == sizes
    found = torch.cat([batch.returns for batch in batches])
    assert sorted(found.tolist()) == sorted(rollouts.returns.ravel().tolist())
