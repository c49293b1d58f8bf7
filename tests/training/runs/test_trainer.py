import json
import shutil
import signal
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import crib_agents
from crib_env import CribError, Game
from crib_training import train
from crib_training.learners.ppo.learner import PpoLearner
from env_kit import GRID, PATIENCE, SQUARES

PEGGING = "CribbagePegging-v0"
SAMPLE = Path(__file__).parents[2] / "samples" / "run-v1"
TINY = {"steps": 4096, "n_envs": 64, "batch_size": 256, "evaluations": 4, "eval_games": 24}


def weights(run):
    return (Path(run) / "last.safetensors").read_bytes()


def test_the_default_recipe_learns_to_beat_greedy_in_seconds(tmp_path):
    run = train(out=tmp_path, steps=200_000, evaluations=1, eval_games=100)
    assert crib_agents.tournament([run, "greedy"], games=2000, seed=1).matches[0].interval[0] > 0.55
    made = {path.name for path in tmp_path.iterdir()} - {".lock"}
    agents = {"best.safetensors", "last.safetensors"}
    assert made == agents | {
        "settings.json",
        "checkpoint.zip",
        "curve.csv",
        "curve.png",
        "tensorboard",
    }
    assert any((tmp_path / "tensorboard").iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {"env": GRID},
        {"env": SQUARES},
        {"env": PATIENCE},
        {"env_args": {"players": 3}},
        {"env_args": {"players": 4, "target": 61}},
        {"network": "mlp", "one_deal": False, "credit": "points", "env_args": {"reward": "win"}},
        {"recipe": "strong", "teacher_steps": 640},
        {"recipe": "raw"},
    ],
    ids=str,
)
def test_every_game_and_recipe_gives_an_agent_for_that_game(tmp_path, settings):
    run = train(out=tmp_path, **TINY | {"evaluations": 1} | settings)
    agent = crib_agents.load(run, run.recipe.env, **run.recipe.env_args)
    assert run.finished
    assert agent.training["steps"] == run.kept.steps


def test_a_teacher_alone_teaches_its_play(tmp_path):
    run = train(
        out=tmp_path,
        teacher="heuristic",
        teacher_steps=150_000,
        **TINY | {"n_envs": 256, "learning_rate": 0},
    )
    assert crib_agents.tournament([run, "heuristic"], games=1000, seed=1).matches[0].win_rate > 0.45


def test_one_seed_gives_one_result_even_after_a_crash(tmp_path):
    def crash(done, total):
        if done > 2500:
            raise MemoryError

    whole = train("selfplay", tmp_path / "whole", **TINY)
    with pytest.raises(MemoryError):
        train("selfplay", tmp_path / "broken", on_progress=crash, **TINY)
    resumed = train(out=tmp_path / "broken", resume=True)
    assert resumed.curve == whole.curve
    assert weights(resumed) == weights(whole)
    assert weights(train("selfplay", tmp_path / "other", seed=1, **TINY)) != weights(whole)


def test_ctrl_c_saves_what_was_learned(tmp_path):
    def interrupt(done, total):
        if done == 1536:
            signal.raise_signal(signal.SIGINT)

    assert not train(out=tmp_path, on_progress=interrupt, **TINY | {"evaluations": 1}).finished
    steps = []
    assert train(out=tmp_path, resume=True, on_progress=lambda done, _: steps.append(done)).finished
    assert (steps[0], steps[-1]) == (1024 + 64, 4096)


def test_the_stored_run_resumes(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    assert crib_agents.load(folder).training["steps"] == 1024
    run = train(out=folder, resume=True)
    assert [point.steps for point in run.curve] == [1024, 2048]


def test_runs_are_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (train(**TINY | {"evaluations": 1}) for _ in range(2))
    assert (first.path, second.path) == (Path("runs/quick-1"), Path("runs/quick-2"))
    before = weights(first)
    with pytest.raises(CribError, match="resume=True"):
        train(out=first.path, **TINY)
    with pytest.raises(CribError, match="steps was 4096, not 9999"):
        train(out=first.path, resume=True, steps=9999)
    assert weights(first) == before
    assert train(resume=True).path == second.path


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "huristic"}, "did you mean 'heuristic'"),
        ({"teacher": "nobody", "teacher_steps": 5}, "unknown agent"),
        ({"eval_opponent": "nobody"}, "unknown agent"),
        ({"phase": "show"}, "unknown phase"),
        ({"delegate": "greedy"}, "needs phase"),
        ({"env": GRID, "phase": "peg"}, "solitaire: phase does not apply"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"one_deal": False, "credit": "win"}, "with one_deal = true"),
        ({"credit": "win", "env_args": {"players": 3}}, "two players"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(CribError, match=message):
        train(out=tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()


def test_a_damaged_or_later_run_is_refused(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "checkpoint.zip").write_bytes(b"PK")
    with pytest.raises(CribError, match=r"checkpoint\.zip is damaged"):
        train(out=folder, resume=True)
    settings = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps(settings | {"format_version": 2}))
    with pytest.raises(CribError, match="upgrade"):
        train(out=folder, resume=True)
    with pytest.raises(CribError, match="no run to resume"):
        train(out=tmp_path, resume=True)


@pytest.mark.parametrize("phase", ["discard", "peg"])
def test_a_run_of_one_phase_hands_the_other_to_its_delegate(tmp_path, phase):
    run = train(out=tmp_path, phase=phase, delegate="heuristic", **TINY | {"evaluations": 1})
    agent, delegate, game = crib_agents.load(run), crib_agents.load("heuristic"), Game(seed=0)
    assert (agent.phase, agent.delegate) == (phase, "heuristic")
    alike = {True: [], False: []}
    for _ in range(40):
        view = game.view()
        is_own = (len(view.hand) == 6) == (phase == "discard")
        alike[is_own].append(agent.act(view) == (move := delegate.act(view)))
        game.play(move)
    assert all(alike[False])
    assert not all(alike[True])


def test_a_curve_that_is_only_watched_does_not_choose_the_agent(tmp_path):
    settings = TINY | {"learning_rate": 0.5, "eval_opponent": "random", "evaluations": 2}
    for seed in range(20):
        run = train(out=tmp_path / str(seed), keep="last", seed=seed, **settings)
        if run.curve[1].mean > max(run.curve[0].mean, run.curve[2].mean):
            break
    assert crib_agents.load(run).training["steps"] == run.kept.steps == 4096
    chosen = train(out=tmp_path / "chosen", seed=seed, **settings)
    assert chosen.curve == run.curve
    assert crib_agents.load(chosen).training["steps"] == chosen.kept.steps == 2048


def logged(run):
    return EventAccumulator(str(run.path / "tensorboard")).Reload().Tags()["scalars"]


def test_a_small_pegging_game_is_measured_exactly_and_the_lowest_is_best(tmp_path):
    game = {"env": PEGGING, "env_args": {"ranks": "456"}}
    run = train(out=tmp_path, **game, **TINY)
    assert crib_agents.exploitability(run, **game).value == pytest.approx(run.kept.mean)
    means = [point.mean for point in run.curve]
    assert run.kept.mean == min(means) < max(means)
    assert (tmp_path / "curve.csv").read_text().splitlines()[1].endswith(",exploitability")
    assert "eval/exploitability" in logged(run)
    assert train(out=tmp_path, resume=True).curve == run.curve


def test_a_large_pegging_game_is_measured_by_its_margin(tmp_path):
    run = train(out=tmp_path, env=PEGGING, **TINY | {"evaluations": 1})
    match = crib_agents.tournament([run, "heuristic"], PEGGING, 24, stream="selection").matches[0]
    assert (run.kept.mean, run.kept.low, run.kept.high) == (match.margin, *match.margin_interval)
    assert (tmp_path / "curve.csv").read_text().splitlines()[1].endswith(",margin")
    assert "eval/margin" in logged(run)


@pytest.mark.parametrize("network", ["scorer", "mlp"])
@pytest.mark.parametrize("spoiled", [0, -1], ids=["first", "last"])
def test_a_loss_of_nan_stops_the_run_and_spares_its_files(tmp_path, monkeypatch, network, spoiled):
    learn = PpoLearner.learn

    def learn_badly(learner, *arguments):
        if learner.steps:
            list(learner.parameters())[spoiled].data.fill_(torch.nan)
        learn(learner, *arguments)

    settings = TINY | {"network": network, "evaluations": 2}
    with monkeypatch.context() as patch:
        patch.setattr(PpoLearner, "learn", learn_badly)
        with pytest.raises(CribError, match=r"became NaN .* last good checkpoint, of step 2,048"):
            train(out=tmp_path, **settings)
    assert crib_agents.load(tmp_path).training["steps"] == 2048
    assert train(out=tmp_path, resume=True).finished


@pytest.mark.parametrize(
    ("n_envs", "n_steps", "batch_size"), [(25, 41, 1024), (1, 3, 2), (1, 2, 9)]
)
def test_no_minibatch_is_left_with_one_row(tmp_path, n_envs, n_steps, batch_size):
    sizes = {"n_envs": n_envs, "n_steps": n_steps, "batch_size": batch_size}
    run = train(out=tmp_path, steps=3 * n_envs * n_steps, evaluations=1, eval_games=2, **sizes)
    assert run.finished
    assert {"train/loss", "rollout/ep_rew_mean", "rollout/success_rate"} <= set(logged(run))


def test_two_threads_repeat_their_result_too(tmp_path):
    settings = TINY | {"threads": 2, "evaluations": 1, "steps": 1024}
    assert weights(train(out=tmp_path / "a", **settings)) == weights(
        train(out=tmp_path / "b", **settings)
    )
