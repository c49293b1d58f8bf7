"""The files of a tournament, and resuming from them."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import crib_env
from crib_agents import tournament
from crib_env import CribError
from crib_env.game_records import read_records

SAMPLE = Path(__file__).parents[2] / "samples" / "tournament-v1"


class FirstMove:
    def act(self, view, rng):
        return view.legal_moves[0]


def play(out, **changes):
    settings = {"games": 12, "env_args": {"target": 31}, "record": True} | changes
    return tournament({"a": FirstMove(), "b": "greedy", "c": "random"}, out=out, **settings)


def interrupt_after(games):
    def progress(done, total):
        if done > games:
            raise KeyboardInterrupt

    return progress


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    play(folder := tmp_path_factory.mktemp("whole"))
    return files(folder)


@pytest.mark.parametrize("games", [0, 8, 34])
def test_a_resume_gives_the_files_of_an_uninterrupted_run(games, whole, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path, progress=interrupt_after(games))
    with (tmp_path / "games.jsonl").open("a") as file:
        file.write('{"version":1,"env":"Cribb')  # As a kill in mid-write leaves it.
    reports = []
    play(tmp_path, resume=True, progress=lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((games // 6 * 6, 36), (36, 36))
    assert files(tmp_path) == whole


def test_resuming_nothing_starts_and_resuming_a_finished_run_changes_nothing(whole, tmp_path):
    assert play(tmp_path, resume=True) == play(tmp_path, resume=True)
    assert files(tmp_path) == whole


def test_a_decided_sprt_stays_decided(tmp_path):
    settings = {"agents": ["heuristic", "greedy"], "sprt": True, "out": tmp_path, "resume": True}
    assert tournament(**settings) == tournament(**settings)


def test_a_solitaire_resumes(tmp_path):
    settings = {"agents": ["greedy", "random"], "env": "CribbageSquares-v0", "games": 600}
    with pytest.raises(KeyboardInterrupt):
        tournament(**settings, out=tmp_path, progress=interrupt_after(600))
    assert tournament(**settings, out=tmp_path, resume=True) == tournament(**settings)


@pytest.mark.posix
def test_a_full_disk_is_one_line_and_loses_nothing(whole, tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(done, total):
        if done > 18:
            room = (tmp_path / "games.jsonl").stat().st_size + 100
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))

    try:
        with pytest.raises(CribError, match=r"cannot write .*games\.jsonl"):
            play(tmp_path, progress=fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(list(read_records(tmp_path / "games.jsonl"))) == 18
    play(tmp_path, resume=True)
    assert files(tmp_path) == whole


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resume": False}, "is in use"),
        ({"seed": 1}, "seed was 0, not 1"),
        ({"games": 14}, "games was 12, not 14"),
        ({"env_args": {"target": 61}}, r"env_args\[target\] was 31, not 61"),
        ({"record": False}, "record was True"),
    ],
)
def test_an_earlier_run_is_never_overwritten(changes, message, whole, tmp_path):
    play(tmp_path)
    with pytest.raises(CribError, match=message):
        play(tmp_path, **{"resume": True} | changes)
    assert files(tmp_path) == whole


def test_a_start_that_played_nothing_may_be_replaced_but_another_programs_settings_may_not(
    tmp_path,
):
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path / "ours", progress=interrupt_after(0))
    play(tmp_path / "ours", seed=1)
    (tmp_path / "settings.json").write_text('{"format_version": 1, "steps": 5}')
    with pytest.raises(CribError, match="already holds"):
        play(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("counts.json", lambda text: text[:-9], "is damaged"),
        ("counts.json", lambda text: text.replace('"blocks": 6', '"blocks": 5'), "is damaged"),
        ("games.jsonl", lambda text: text[:-9], "is damaged"),
        ("settings.json", lambda text: "[]", "is damaged"),
        ("settings.json", lambda text: text.replace('_version": 1', '_version": 2'), "upgrade"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_alone(name, damage, message, tmp_path):
    play(tmp_path)
    (tmp_path / name).write_text(damage((tmp_path / name).read_text()))
    before = files(tmp_path)
    with pytest.raises(CribError, match=f"{name}.*{message}"):
        play(tmp_path, resume=True)
    assert files(tmp_path) == before


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CribError, match="cannot write"):
        play(tmp_path / "file")


def test_the_stored_sample_resumes_to_its_stored_results(tmp_path, monkeypatch):
    """It holds the counts and records of a run stopped half way, and the results of the whole."""
    monkeypatch.setattr(crib_env, "__version__", "0.1.0")
    for name in ("settings.json", "counts.json", "games.jsonl"):
        shutil.copy(SAMPLE / name, tmp_path)
    agents = {"a": FirstMove(), "b": "greedy"}
    resumed = {"out": tmp_path, "record": True, "resume": True, "same_agents": True}
    tournament(agents, games=4, env_args={"target": 31}, **resumed)
    assert len(list(read_records(tmp_path / "games.jsonl"))) == 4

    def read(folder):
        def rounded(text):
            return round(float(text), 4)

        results = json.loads((folder / "results.json").read_text(), parse_float=rounded)
        results["settings"].pop("same_agents", None)
        for row in results["standings"]:
            row.pop("conceded", None)  # The sample is older than this key.
        cells = {
            (name, number, column): rounded(cell) if "." in cell else cell
            for name in ("standings.csv", "matches.csv")
            for number, row in enumerate(csv.DictReader((folder / name).read_text().splitlines()))
            for column, cell in row.items()
        }
        return results, cells

    (results, cells), (stored_results, stored_cells) = read(tmp_path), read(SAMPLE)
    assert results == stored_results
    assert stored_cells.items() <= cells.items()
