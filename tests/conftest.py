import os

from hypothesis import HealthCheck, settings

# Test processes share few cores, where the idle threads of torch and BLAS spin and slow them all.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The first example of a test may wait for the compiler, so nothing is timed.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "rules: drives the compiled rules, and is run again with bounds checked"
    )
    config.addinivalue_line("markers", "slow: left to `make test-slow`")
