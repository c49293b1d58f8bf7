import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from scipy import stats

import crib_agents
from cli_kit import crib
from crib_agents.curves import curve
from crib_agents.curves.curve import draw_curve
from crib_env import CribError
from crib_training import train, train_seeds

pytestmark = pytest.mark.usefixtures("quick_pictures")

SETTINGS = {"steps": 1024, "n_envs": 16, "evaluations": 2, "eval_games": 20, "seed": 7}
OPTIONS = [f"--set={name}={value}" for name, value in SETTINGS.items()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return train_seeds(out=tmp_path_factory.mktemp("whole"), seeds=3, **SETTINGS)


def agents(experiment):
    return [(run.path / "best.safetensors").read_bytes() for run in experiment.runs]


def assert_same(one, other):
    assert one.to_dict() == other.to_dict()
    assert agents(one) == agents(other)


def test_each_seed_is_the_run_that_it_would_be_alone(whole, tmp_path):
    alone = train(out=tmp_path, keep="last", **SETTINGS | {"seed": 8})
    assert [run.path.name for run in whole.runs] == ["seed-7", "seed-8", "seed-9"]
    assert alone.curve == whole.runs[1].curve
    assert (tmp_path / "last.safetensors").read_bytes() == agents(whole)[1]
    assert len(list((whole.runs[1].path / "tensorboard").iterdir())) == 3


def test_the_figures_are_the_final_policies_on_fresh_games(whole):
    rates = [
        crib_agents.tournament([run, "heuristic"], games=200, seed=run.recipe.seed)
        .matches[0]
        .win_rate
        for run in whole.runs
    ]
    assert [final.mean for final in whole.finals] == rates
    low, high = stats.ttest_1samp(rates, 0).confidence_interval()
    expected = pytest.approx((sum(rates) / 3, max(low, 0), high))
    assert (whole.mean.mean, whole.mean.low, whole.mean.high) == expected
    results = json.loads((whole.path / "results.json").read_text())
    assert (results["mean"], results["low"], results["high"]) == expected
    assert [point["steps"] for point in results["curve"]] == [0, 512, 1024]


def test_the_mean_curve_is_drawn(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(curve, "draw_curve", draw_curve)
    shutil.copytree(whole.path, folder := tmp_path / "copy")
    train_seeds(out=folder, resume=True)
    with Image.open(folder / "curve.png") as picture:
        assert picture.size == (768, 480) and len(picture.getcolors(1 << 20)) > 10


def test_stopped_resumed_and_extended_seeds_end_the_same(whole, tmp_path):
    def interrupt(seed, point):
        if (seed, point.steps) == (8, 512):
            raise KeyboardInterrupt

    assert not train_seeds(out=tmp_path, seeds=2, on_point=interrupt, **SETTINGS).finished
    told = []
    resumed = train_seeds(
        out=tmp_path, resume=True, seeds=3, on_point=lambda s, point: told.append((s, point.steps))
    )
    assert sorted(told) == [(7, 1024), (8, 1024), (9, 0), (9, 512), (9, 1024)]
    assert_same(resumed, whole)


def test_the_stored_seeds_resume(tmp_path):
    sample = Path(__file__).parents[2] / "samples" / "seeds-v1"
    resumed = train_seeds(out=shutil.copytree(sample, tmp_path / "seeds"), resume=True, seeds=3)
    stored = json.loads((sample / "results.json").read_text())
    assert resumed.to_dict()["runs"][:2] == stored["runs"]
    assert len(resumed.finals) == 3


def test_threads_of_one_worker_do_not_disturb_each_other(whole, tmp_path):
    with ThreadPoolExecutor(3) as executor:
        assert_same(train_seeds(out=tmp_path, seeds=3, executor=executor, **SETTINGS), whole)


@pytest.mark.slow
def test_local_workers_give_the_same_result(whole, tmp_path):
    assert_same(train_seeds(out=tmp_path, seeds=3, workers=2, **SETTINGS), whole)


@pytest.mark.slow
@pytest.mark.needs("distributed")
def test_a_dask_cluster_gives_the_same_result(whole, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        assert_same(train_seeds(out=tmp_path, seeds=3, scheduler=address, **SETTINGS), whole)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("results.json", None),
        ("seed-8/final.json", None),
        ("seeds.json", "seeds.json"),
        ("seed-8/settings.json", "seed-8.*settings.json"),
        ("seed-8/checkpoint.zip", "copy.seed-8.checkpoint.zip is (missing|damaged)"),
    ],
)
@pytest.mark.parametrize("harm", ["delete", "truncate"])
def test_a_harmed_file_is_made_again_or_named(whole, tmp_path, name, message, harm):
    folder = shutil.copytree(whole.path, tmp_path / "copy")
    if harm == "delete":
        (folder / name).unlink()
    else:
        (folder / name).write_bytes((folder / name).read_bytes()[:40])
    if message is None:
        assert_same(train_seeds(out=folder, resume=True), whole)
        assert (folder / name).read_bytes() == (whole.path / name).read_bytes()
    else:
        with pytest.raises(CribError, match=message):
            train_seeds(out=folder, resume=True)
        assert (folder / "seed-8" / "best.safetensors").read_bytes() == agents(whole)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "is in use"),
        ({"resume": True, "seeds": 2}, "seeds must be an integer from 3"),
        ({"resume": True, "gamma": 0.5}, "gamma was 1.0, not 0.5"),
        ({"resume": True, "steps": 2048}, "--set init=.*seed-7.* --out NEW"),
    ],
)
def test_finished_seeds_are_not_changed(whole, arguments, message):
    with pytest.raises(CribError, match=message):
        train_seeds(out=whole.path, **SETTINGS | arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seeds 1", "from 2"),
        ("--workers 2", "add --seeds"),
        ("--seeds 2 --workers 0", "workers must be"),
        ("--seeds 2 --opponent nobody", "unknown agent"),
        ("--seeds 2 --seed 4294967295", "seed cannot be"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_folder(tmp_path, options, message):
    done = crib("train", *OPTIONS, "--out", tmp_path / "new", *options.split())
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not (tmp_path / "new").exists()


def test_the_command_reports_every_seed_and_resumes_the_latest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game = {"env": "CribbagePegging-v0", "env_args": {"ranks": "456"}}
    options = ["--env", game["env"], "--env-arg=ranks=456", "--set=exact_ranks=0"]
    done = crib("train", "--seeds", 2, *options, *OPTIONS)
    assert "Seed 8:       1,024 steps: margin" in done.err
    exact = [crib_agents.exploitability(f"runs/quick-seeds-1/seed-{s}", **game) for s in (7, 8)]
    assert f"exploitability, exact\n  seed 7: {exact[0].value:.3f}\n" in done.out
    results = json.loads(crib("train", "--resume", "--json").out)
    assert results["mean"] == pytest.approx((exact[0].value + exact[1].value) / 2)


def test_the_stopped_seeds_of_an_earlier_release_resume(tmp_path):
    sample = Path(__file__).parents[2] / "samples/stopped/0.3.0/seeds"
    resumed = train_seeds(out=shutil.copytree(sample, tmp_path / "seeds"), resume=True)
    assert [final.steps for final in resumed.finals] == [512, 512]


def test_seeds_whose_opponent_changes_stop_and_go_on_by_the_users_word(whole, tmp_path):
    opponent = shutil.copy(whole.runs[0].path / "best.safetensors", tmp_path)

    def replace_it(seed, point):
        shutil.copy(whole.runs[1].path / "best.safetensors", opponent)

    out = tmp_path / "seeds"
    with pytest.raises(CribError, match=r"seed 8 failed: .*the network of .* has changed"):
        train_seeds(out=out, seeds=2, opponent=opponent, on_point=replace_it, **SETTINGS)
    shutil.rmtree(out / "seed-7")
    assert crib("train", "--resume", "--out", out).refuses("--same-agents")
    assert not (out / "seed-7").exists()
    done = crib("train", "--resume", "--out", out, "--same-agents", "--json")
    assert json.loads(done.out)["same_agents"]


def test_a_tournament_takes_a_folder_of_seeds_as_a_group(whole):
    def standings(entry):
        return crib_agents.tournament({"mine": entry, "bot": "greedy"}, games=20).standings

    listed = standings(list(whole.runs))
    assert [len(row.runs) for row in listed if row.agent == "mine"] == [3]
    assert standings(whole) == standings(whole.path) == standings([str(whole.path)]) == listed
    assert standings(f"{whole.path}?sample=1") == standings(
        [f"{r.path}?sample=1" for r in whole.runs]
    )
    for given in ([whole.path], [f"mine={whole.path}"], ["--group", f"mine={whole.path}"]):
        rows = json.loads(crib("tournament", *given, "greedy", "--games", 20, "--json").out)
        assert [row["mean"] for row in rows["standings"]] == [row.mean for row in listed]
