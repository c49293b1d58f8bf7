"""Small outside programs for tests."""

import json
import shlex
import sys

FIRST_MOVE = "print(json.dumps(view['legal_moves'][0]), flush=True)"


def answering(*statements, start="pass"):
    """The spec of a program that runs `start`, and then these statements for each line."""
    lines = ["import json, os, sys, time", start, "for line in sys.stdin:"]
    code = "\n ".join(["\n".join(lines), "view = json.loads(line)", *statements])
    return "cmd:" + shlex.join([sys.executable, "-S", "-c", code])


def noting(log):
    """A statement that adds the line to a log, after the process's id."""
    return f"open({str(log)!r}, 'a').write(f'{{os.getpid()}} {{line}}')"


def heard(log):
    """What each process noted."""
    by_process = {}
    for pid, line in (line.split(" ", 1) for line in log.read_text().splitlines()):
        by_process.setdefault(int(pid), []).append(json.loads(line))
    return by_process
