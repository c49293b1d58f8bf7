import os
import shutil
import signal
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

# Test processes share few cores, where the idle threads of torch and BLAS spin and slow them all.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The first example of a test may wait for the compiler, so nothing is timed.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

CHROMIUM = shutil.which("google-chrome") or shutil.which("chromium")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")
    if item.get_closest_marker("browser") and not (CHROMIUM and find_spec("playwright")):
        pytest.skip("needs Chromium and Playwright")
    for marker in item.iter_markers("needs"):
        for package in marker.args:
            pytest.importorskip(package)


@pytest.fixture(scope="module")
def chromium():
    """The system's Chromium, for tests that are marked `browser`."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)
