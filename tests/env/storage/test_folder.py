"""A folder has one holder at a time, and never a dead one."""

import errno
import subprocess
import sys

import pytest

from crib_env import CribError
from crib_env.storage.folder import ResumableFolder

HOLD_AND_FORK = """
import os, pathlib, sys
from crib_env.storage.folder import ResumableFolder
with ResumableFolder(pathlib.Path(sys.argv[1]), "run", "seed", ()).locked():
    if os.fork() == 0:
        print("forked", flush=True)
    sys.stdin.read()
    os._exit(0)
"""


def locked(path):
    return ResumableFolder(path, "run", "seed", ()).locked()


@pytest.mark.posix
def test_a_file_system_without_locks_is_used_all_the_same(tmp_path, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    folder = ResumableFolder(tmp_path / "run", "run", "seed", ())
    with folder.opened(resume=False):
        folder.write({"seed": 1})
    assert folder.read(dict) == {"format_version": 1, "seed": 1}


def test_a_held_folder_is_refused_until_it_is_let_go(tmp_path):
    folder = tmp_path / "new" / "run"
    refusal = pytest.raises(CribError, match=r"^a run is running in .*run; let it end")
    with locked(folder), refusal, locked(folder):
        pass
    with locked(folder):
        assert folder.is_dir()


@pytest.mark.posix
def test_a_killed_holder_frees_the_folder_though_its_forked_child_lives(tmp_path):
    command = [sys.executable, "-c", HOLD_AND_FORK, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"forked\n"
        with pytest.raises(CribError, match="is running"), locked(tmp_path):
            pass
        holder.kill()
        holder.wait()
        with locked(tmp_path):  # The child ends only when its input is closed.
            pass


def test_an_error_of_the_holder_is_its_own(tmp_path):
    with pytest.raises(TimeoutError), locked(tmp_path):
        raise TimeoutError
