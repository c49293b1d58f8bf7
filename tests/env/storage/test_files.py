import os
from pathlib import Path

import pytest

from crib_env import CribError
from crib_env.storage import files
from crib_env.storage.files import atomic_write, read_text, user_path, write_file


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    (tmp_path / "hand").write_bytes(f"JC 5♥{end}5S{end}".encode(encoding))
    assert read_text(tmp_path / "hand", limit=100) == "JC 5♥\n5S\n"


def test_a_read_takes_memory_for_the_file_and_not_for_its_limit(tmp_path):
    (tmp_path / "weights").write_bytes(content := bytes(range(251)) * 10_000)
    assert files.read_bytes(tmp_path / "weights", limit=1 << 60) == content


def test_what_cannot_be_read_or_written_is_named(tmp_path):
    write_file(tmp_path / "latin", "café".encode("latin-1"))
    for name, limit, cause in [
        ("latin", 100, "not Unicode text"),
        ("latin", 3, "larger than the limit of 3 bytes"),
        ("missing", 100, "cannot read .*missing"),
    ]:
        with pytest.raises(CribError, match=cause):
            read_text(tmp_path / name, limit)
    for folder in ("missing", "latin"):
        with pytest.raises(CribError, match="cannot write"):
            write_file(tmp_path / folder / "file", "")


@pytest.mark.parametrize("refusals", [2, 1000])
def test_on_windows_a_write_waits_for_an_open_file_and_then_names_it(
    refusals, tmp_path, monkeypatch
):
    """Linux replaces an open file, so Windows' refusal is staged."""
    replace, left = os.replace, iter(range(refusals))

    def refuse(*paths):
        if next(left, None) is None:
            return replace(*paths)
        error = PermissionError(13, "Access is denied")
        error.winerror = 5
        raise error

    write_file(path := tmp_path / "standings.csv", "old")
    monkeypatch.setattr(os, "replace", refuse)
    if refusals == 2:
        write_file(path, "new")
    else:
        monkeypatch.setattr(files, "_REPLACE_SECONDS", 0.1)
        with pytest.raises(CribError, match=r"standings\.csv: close the program"):
            write_file(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new" if refusals == 2 else "old"]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "agent", "old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "agent") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_refused_as_a_file_to_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CribError, match="it is a folder"):
        write_file(user_path("."), "text")


@pytest.mark.parametrize("name", ["~results of today", "~root", "~$standings.csv"])
def test_a_name_may_begin_with_a_tilde(name):
    assert user_path(name) == Path(name)
    assert user_path(Path("~", name)) == user_path(f"~/{name}") == user_path("~") / name
    assert user_path("~") == Path.home()
