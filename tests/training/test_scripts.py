"""Each script learns, in a short run, to play far better than it started."""

import runpy
from pathlib import Path

import pytest
import torch

import crib_agents
from crib_agents.benchmarking.task import Task

SCRIPTS = Path(__file__).parents[2] / "training" / "scripts"


def script(name, folder=SCRIPTS):
    return runpy.run_path(str(folder / f"{name}.py"))


def test_a_recipe_in_the_benchmark_declares_its_teacher_and_imitates_it(tmp_path):
    learn, digests = script("recipe_learner", SCRIPTS.parents[1] / "benchmarks")["learn"], set()
    for teacher in ("random", "greedy"):
        recipe = tmp_path / "taught.toml"
        recipe.write_text(f'teacher = "{teacher}"\nteacher_steps = 16\nn_envs = 16')
        digests.add(learn(task := Task("456", 0, budget=256), 0, str(recipe), 1).digest)
        assert f'teacher="{teacher}"' in task.given
    assert len(digests) == 2


def test_the_last_snapshot_of_self_play_beats_the_first():
    result = script("train_selfplay")["main"](steps=80_000, games=400)
    assert (result.matches[0].agents, result.matches[0].better) == (("mine", "first"), "mine")


@pytest.mark.parametrize("name", ["selfplay_ppo", "mmd", "nfsp"])
def test_a_self_play_learner_is_far_less_exploitable_than_random(name):
    task = Task("A569K", 0, budget=60_000)
    final = task.finish(script(name)["learn"](task, 0), 2)
    assert 55_000 < task.steps <= 60_000
    assert final.mean < 0.85 * crib_agents.exploitability("random", task.env, task.env_args).value


def test_mirror_descents_objective_peaks_at_the_papers_closed_form():
    names, values = script("mmd"), torch.tensor([[1.0, -0.5, 0.2]])
    last, scores = torch.tensor([[0.2, 0.5, 0.3]]).log(), torch.zeros(1, 3, requires_grad=True)
    optimiser = torch.optim.SGD([scores], 1.0)
    for _ in range(300):
        logs = scores.log_softmax(dim=1)
        optimiser.zero_grad()
        (-names["objective"]((logs.exp() * values).sum(dim=1), logs, last, 0.3, 0.7)).backward()
        optimiser.step()
    assert torch.allclose(logs, names["closed_form"](last, values, 0.3, 0.7), atol=1e-3)


@pytest.mark.needs("pyspiel")
def test_given_open_spiels_values_the_closed_form_makes_its_steps_in_kuhn_poker():
    import pyspiel
    from open_spiel.python.algorithms.mmd_dilated import MMDDilatedEnt

    game, temperature, step_size = pyspiel.load_game("kuhn_poker"), 0.1, 0.5
    theirs, closed_form = MMDDilatedEnt(game, temperature, step_size), script("mmd")["closed_form"]
    logs = {
        key: torch.zeros(2).double().log_softmax(0) for key in theirs.get_policies().state_lookup
    }

    def gather(state, player, reach, last):
        """Credit each payoff, times the others' reach, to the player's last action before it."""
        if state.is_terminal():
            values[last[0]][last[1]] += reach * state.returns()[player]
        elif state.is_chance_node():
            for action, chance in state.chance_outcomes():
                gather(state.child(action), player, reach * chance, last)
        elif (key := state.information_state_string()) and state.current_player() == player:
            parents[key] = last
            for action in (0, 1):
                gather(state.child(action), player, reach, (key, action))
        else:
            for action in (0, 1):
                gather(state.child(action), player, reach * logs[key][action].exp(), last)

    for _ in range(20):
        values, parents = {key: torch.zeros(2).double() for key in [*logs, "root"]}, {}
        for player in (0, 1):
            gather(game.new_initial_state(), player, 1.0, ("root", 0))
        for key in sorted(logs, key=len, reverse=True):  # Later decisions first.
            new = closed_form(logs[key], values[key], temperature, step_size)
            # An action is also worth the whole objective of its player's next decision.
            worth = values[key] - temperature * new - (new - logs[key]) / step_size
            values[parents[key][0]][parents[key][1]] += new.exp() @ worth
            logs[key] = new
        theirs.update_sequences()
        table = theirs.get_policies()
        for key, ours in logs.items():
            assert ours.exp().tolist() == pytest.approx(table.policy_for_key(key), abs=1e-12)
