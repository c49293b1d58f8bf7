"""Fails if a kernel touches memory that is not its own: `python tools/memcheck.py [TESTS]`.

By default the tests are those of tests/test_kernels.py, which must then execute every kernel.
"""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
WORK = ROOT / ".venv" / "memcheck"
SETTINGS = {
    "NUMBA_CACHE_DIR": str(WORK),
    # valgrind cannot run the newest vector instructions.
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "PYTHONMALLOC": "malloc",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}


def faults(report: Path) -> list[str]:
    """Describe valgrind's errors in compiled code. Python and the loader have their own."""
    found = []
    for error in ElementTree.parse(report).iter("error"):
        # Compiled code belongs to no file. It may be the caller of `memset` or `free`.
        frames = error.findall("stack[1]/frame")[:3]
        if error.findtext("kind", "").startswith("Invalid") and any(
            frame.find("obj") is None for frame in frames
        ):
            found.append(f"{error.findtext('what')}: {error.findtext('auxwhat')}")
    return found


def main(tests: list[str]) -> int:
    tests = tests or ["-p", "kernel_coverage", "tests/test_kernels.py"]
    pytest, report = [sys.executable, "-m", "pytest", "-q", *tests], WORK / "report.xml"
    valgrind = ["valgrind", "--undef-value-errors=no", "--xml=yes", f"--xml-file={report}"]
    valgrind += ["--error-limit=no", "--leak-check=no", "--show-leak-kinds=none"]
    WORK.mkdir(parents=True, exist_ok=True)
    # The first run only fills the cache, since compiling under valgrind would take hours.
    for command in (pytest, valgrind + pytest):
        if status := subprocess.call(command, cwd=ROOT, env=os.environ | SETTINGS):
            return status
    found = faults(report)
    print(f"{len(found)} memory errors in compiled code; see {report}", *found[:10], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
