"""A child process that answers line by line."""

import errno
import io
import os
import venv
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from crib_env import CribError
from crib_env.programs.subprocesses import LineProcess, _serve_pipes


@pytest.fixture
def shell():
    started = []

    def shell(script):
        started.append(LineProcess(["sh", "-c", script]))
        return started[-1]

    yield shell
    for process in started:
        process.close(patience=0)


@pytest.mark.posix
def test_answers_come_a_line_at_a_time_however_they_are_written(shell):
    process = shell(r"read _; printf a; sleep 0.15; printf 'b\r\nc\nd'")
    assert [process.ask(b"?", 60) for _ in range(3)] == [b"ab\r\n", b"c\n", b"d"]
    with pytest.raises(CribError, match="status 0"):
        process.ask(b"?", 60)


@pytest.mark.posix
def test_more_than_a_pipe_holds_arrives_whole(shell, tmp_path):
    process = shell(f"head -c 300002 | wc -c; wc -c > {tmp_path}/rest")
    process.tell(bytes(300_000))
    assert int(process.ask(b"", 60)) == 300_002
    process.tell(bytes(300_000))
    process.close(patience=60)
    assert int((tmp_path / "rest").read_text()) == 300_001
    process.tell(b"too late")


@pytest.mark.posix
def test_a_process_that_does_not_read_cannot_block_us(shell):
    assert shell("sleep 100").ask(bytes(300_000), 0.1) is None


@pytest.mark.parametrize("script", ["exec <&-; sleep 0.1; exit 3", "sleep 100 & exit 3"])
@pytest.mark.posix
def test_an_exit_is_told_by_its_status(script, shell):
    with pytest.raises(CribError, match="status 3"):
        shell(script).ask(bytes(300_000), 3600)


def test_python_is_that_of_the_active_virtual_environment(tmp_path, monkeypatch):
    venv.create(tmp_path)
    scripts = tmp_path / ("Scripts" if os.name == "nt" else "bin")
    monkeypatch.setenv("PATH", str(scripts), prepend=os.pathsep)
    process = LineProcess(["python", "-c", "import sys; print(sys.prefix)"])
    assert tmp_path.samefile(process.ask(b"?", 60).decode().strip())
    process.close(patience=60)


def test_the_error_that_windows_gives_for_a_closed_pipe_is_no_error():
    class Closed(io.BytesIO):
        def write(self, line):
            raise OSError(errno.EINVAL, "Invalid argument")

    outbox, answers = SimpleQueue(), SimpleQueue()
    outbox.put((b"?", True))
    outbox.put(None)
    _serve_pipes(SimpleNamespace(stdin=Closed(), stdout=io.BytesIO()), outbox, answers)
    assert answers.get_nowait() == b""
