"""What differs on Windows and macOS, staged so that it is tested everywhere."""

import _thread
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController

from crib_agents.workers import threads
from crib_agents.workers.pool import Workers, result_of
from crib_agents.workers.seeds import run_seeds


@pytest.mark.parametrize(
    "wait",
    [
        lambda pool, task: run_seeds({0: (task for _ in [0])}, Workers(executor=pool), None),
        lambda pool, task: result_of(pool.submit(task)),
    ],
)
def test_ctrl_c_breaks_a_wait_for_a_worker(wait):
    """`interrupt_main` wakes no sleeping thread, just as Ctrl-C on Windows does not."""
    released, ended = threading.Event(), threading.Event()

    def task():
        released.wait(0.2)
        _thread.interrupt_main()
        released.wait(30)
        ended.set()

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            wait(pool, task)
        assert not ended.is_set()
        released.set()


def test_a_tasks_own_timeout_is_its_result():
    future = Future()
    threading.Timer(0.05, future.set_exception, [TimeoutError("its own")]).start()
    with pytest.raises(TimeoutError, match="its own"):
        result_of(future)


@pytest.mark.parametrize(
    ("omp", "veclib", "threads_used"),
    [("3", "", 3), ("3,2", "", 3), ("3", "2", 2), ("", "", 8), ("0", "many", 8), ("99", "", 8)],
)
def test_the_variables_limit_threads_where_blas_is_unseen(omp, veclib, threads_used, monkeypatch):
    monkeypatch.setattr(threads, "blas", lambda: ThreadpoolController().select(prefix="none"))
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", veclib)
    assert threads.usable_threads() == threads_used
