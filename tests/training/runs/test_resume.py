"""A resume carries on, or stops and says what is wrong. It loses nothing either way."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

import crib_agents
from crib_env import CribError
from crib_training import train

pytestmark = pytest.mark.usefixtures("quick_pictures")

SETTINGS = {
    "steps": 1024,
    "n_envs": 16,
    "batch_size": 128,
    "evaluations": 4,
    "eval_games": 40,
    "network": "mlp",
    "hidden": [8],
    "critic": [4],
    "snapshots": 2,
    "opponent": "random",
    "learning_rate": 0.1,
}
FILES = [
    "settings.json",
    "checkpoint.zip",
    "curve.csv",
    "curve.png",
    "best.safetensors",
    "last.safetensors",
    "snapshots/0.safetensors",
    "snapshots/1.safetensors",
    "snapshots/2.safetensors",
]
CARRIES_ON = {
    "delete": {"curve.csv", "curve.png", "last.safetensors", *FILES[6:]} - {FILES[7]},
    "empty": {"curve.csv", "curve.png", FILES[6]},
    "truncate": {"curve.png", FILES[6]},
    "resave": set(FILES),
}


class KilledError(Exception):
    pass


def train_until(last, out, **settings):
    def kill(point):
        if point.steps == last:
            raise KilledError

    with pytest.raises(KilledError):
        train(out=out, on_point=kill, **SETTINGS | settings)
    return out


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An unbroken run whose first agent is its best, so that a later one could displace it."""
    runs = (train(out=tmp_path_factory.mktemp("whole"), seed=s, **SETTINGS) for s in range(99))
    return next(run for run in runs if run.kept.steps == 256)


@pytest.fixture(scope="module")
def _killed(whole, tmp_path_factory):
    return train_until(768, tmp_path_factory.mktemp("killed"), seed=whole.recipe.seed)


@pytest.fixture
def folder(_killed, tmp_path):
    return shutil.copytree(_killed, tmp_path / "run")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def refused(folder, message):
    before = contents(folder)
    with pytest.raises(CribError, match=message):
        train(out=folder, resume=True)
    assert contents(folder) == before


def ends_as(whole, folder):
    run = train(out=folder, resume=True)
    assert run.finished
    assert run.kept == whole.kept
    for name in ("best.safetensors", "last.safetensors"):
        assert (folder / name).read_bytes() == (whole.path / name).read_bytes()
    return run


def resave(path):
    if path.suffix == ".safetensors":
        crib_agents.load(path).save(path)
    elif path.suffix == ".zip":
        MaskablePPO.load(path).save(path)
    elif path.suffix != ".png":
        path.write_text(path.read_text().replace("\n", "\r\n"), encoding="utf-8-sig", newline="")


HARMS = {
    "delete": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncate": lambda path: path.write_bytes(path.read_bytes()[:40]),
    "resave": resave,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", HARMS)
def test_harm_to_any_file_loses_nothing_more(whole, folder, name, harm):
    HARMS[harm](folder / name)
    if name in CARRIES_ON[harm]:
        curve = ends_as(whole, folder).curve
        if name == "curve.csv" and harm != "resave":  # Only the agents kept can be measured again.
            assert curve == tuple(point for point in whole.curve if point.steps in (256, 768, 1024))
        else:
            assert curve == whole.curve
    else:
        refused(folder, re.escape(str(Path(name))))


def test_without_its_logs_or_with_a_file_of_the_users_a_run_carries_on(whole, folder):
    shutil.rmtree(folder / "tensorboard")
    (folder / "notes.txt").write_text("mine")
    ends_as(whole, folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("mark", [";", "\t"])
def test_a_curve_from_a_european_spreadsheet_is_read(whole, folder, mark):
    text = (folder / "curve.csv").read_text().replace(",", mark).replace(".", ",")
    header, *rows = text.splitlines()
    (folder / "curve.csv").write_text("\n".join([header.title(), *reversed(rows), mark * 4, ""]))
    assert ends_as(whole, folder).curve == whole.curve


def test_a_column_of_the_users_is_not_dropped(folder):
    lines = (folder / "curve.csv").read_text().splitlines()
    (folder / "curve.csv").write_text("".join(f"{line},note\n" for line in lines))
    refused(folder, "column 'note'")


def test_the_advice_for_a_lost_best_agent_works(whole, folder):
    (folder / "best.safetensors").unlink()
    refused(folder, "copy of last.safetensors")
    shutil.copy(folder / "last.safetensors", folder / "best.safetensors")
    run = train(out=folder, resume=True)
    assert run.kept.steps == crib_agents.load(run).training["steps"] > 256


def test_a_finished_run_makes_its_lost_files_again(whole, tmp_path):
    folder = shutil.copytree(whole.path, tmp_path / "run")
    for name in ("last.safetensors", "curve.csv", "curve.png"):
        (folder / name).unlink()
    assert ends_as(whole, folder).curve[-1] == whole.curve[-1]
    assert (folder / "curve.png").exists()


def test_a_run_killed_before_an_evaluation_makes_it_on_resuming(whole, folder, tmp_path):
    earlier = train_until(512, tmp_path / "earlier", seed=whole.recipe.seed)
    shutil.copy(folder / "checkpoint.zip", earlier)
    assert ends_as(whole, earlier).curve == whole.curve


def test_a_checkpoint_may_be_one_evaluation_behind_as_in_the_first_release(whole, folder, tmp_path):
    def go_back_to(steps):
        earlier = train_until(steps, tmp_path / str(steps), seed=whole.recipe.seed)
        shutil.copy(earlier / "checkpoint.zip", folder)

    go_back_to(256)
    refused(folder, "768 steps, which checkpoint.zip does not account for")
    go_back_to(512)
    assert ends_as(whole, folder).curve == whole.curve


def test_another_runs_files_are_not_taken_for_its_own(folder, tmp_path):
    other = train_until(768, tmp_path / "other", seed=100)
    for name, message in [
        ("checkpoint.zip", "another network"),
        ("best.safetensors", "seed was 100"),
    ]:
        shutil.copy(other / name, folder)
        refused(folder, message)


def test_settings_edited_between_the_halves_are_refused(folder):
    settings = json.loads((folder / "settings.json").read_text())
    settings["recipe"]["gamma"] = 0.5
    (folder / "settings.json").write_text(json.dumps(settings))
    refused(folder, "gamma was 1.0, not 0.5")


@pytest.mark.parametrize("role", ["opponent", "teacher", "delegate", "eval_opponent", "init"])
def test_a_player_whose_file_has_changed_is_refused(whole, tmp_path, role):
    player = shutil.copy(whole.path / "best.safetensors", tmp_path / "player.safetensors")
    needs = {"teacher": {"teacher_steps": 16}, "delegate": {"phase": "peg"}}.get(role, {})
    folder = train_until(256, tmp_path / "run", **{role: player}, **needs)
    shutil.copy(whole.path / "last.safetensors", player)
    refused(folder, r"player\.safetensors' has changed")


def test_a_partner_whose_file_has_changed_is_refused(tmp_path):
    game = {"env_args": {"players": 4}}
    other = train_until(256, tmp_path / "other", keep="last", **game)
    folder = train_until(256, tmp_path / "run", partner=other, **game)
    train(out=other, resume=True)
    refused(folder, r"the network of .*other' has changed.*same_agents=True")


def test_an_opponent_whose_source_has_changed_is_refused(tmp_path, monkeypatch):
    source = tmp_path / "first_mover.py"
    source.write_text("class Agent:\n    def act(self, view, rng): return view.legal_moves[0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    folder = train_until(256, tmp_path / "run", opponent="first_mover:Agent", eval_games=2)
    source.write_text(source.read_text().replace("[0]", "[-1]"))
    refused(folder, "'first_mover.py' of 'first_mover:Agent' has changed")


def test_a_program_may_write_its_log_but_not_change_its_script(tmp_path):
    script, log = tmp_path / "bot.py", tmp_path / "bot.log"
    example = Path(__file__).parents[3] / "examples" / "cmd_agent.py"
    script.write_text(
        f"open({str(log)!r}, 'a').write('started')\nexec(open({str(example)!r}).read())"
    )
    log.write_text("")
    opponent = "cmd:" + shlex.join([sys.executable, str(script), str(log)])
    folder = train_until(
        256, tmp_path / "run", opponent=opponent, eval_games=2, steps=512, evaluations=2
    )
    assert train(out=folder, resume=True).finished
    script.write_text(script.read_text() + "\n# Improved\n")
    refused(folder, r"bot\.py' of .* has changed")


def test_a_folder_of_another_kind_is_named(tmp_path):
    crib_agents.tournament(["greedy", "random"], games=2, out=tmp_path)
    refused(tmp_path, "settings.json: recipe is missing")


def test_one_folder_holds_one_training_at_a_time(folder):
    def start_another(done, total):
        with pytest.raises(CribError, match="a run is running in"):
            train(out=folder, resume=True)
        raise KilledError

    with pytest.raises(KilledError):
        train(out=folder, resume=True, on_progress=start_another)
    assert train(out=folder, resume=True).finished


STOPPED = Path(__file__).parents[2] / "samples" / "stopped"


@pytest.mark.parametrize(
    ("sample", "doubt"),
    [
        ("0.1.0/run-expert", "was 'Expert 1', not 'Expert 2'"),
        ("0.3.0/run-expert", "was 'Expert 1', not 'Expert 2'"),
        ("0.4.0/run-expert", None),
        ("0.3.0/run-module", None),
        ("0.4.0/run-module", None),
    ],
)
def test_a_run_of_each_release_resumes(sample, doubt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STOPPED / "first_mover.py", tmp_path)
    folder = shutil.copytree(STOPPED / sample, tmp_path / "run")
    if doubt:
        refused(folder, f"{doubt}.*same_agents=True")
    run = train(out=folder, resume=True, same_agents=bool(doubt))
    assert run.finished and run.same_agents == bool(doubt)
    assert train(out=folder, resume=True) == run


def test_a_longer_run_is_pointed_to_init(whole):
    with pytest.raises(
        CribError, match=r"init lengthens .* crib train --set init=.*whole.* --out NEW"
    ):
        train(out=whole.path, resume=True, steps=2048)
