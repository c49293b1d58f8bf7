"""Workers on a Dask cluster. Dask runs a lost worker's tasks again elsewhere."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from crib_agents.workers.processes import Submit
from crib_env.checks import CribError, brief, require

CONNECT_SECONDS = 10.0


class _Call:
    """A deferred call: unpickling this object runs `function(*args)` and returns the result."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


@contextmanager
def cluster(address: str, clean_up: Callable[..., None]) -> Iterator[tuple[Submit, int]]:
    """Yield a function that submits a task, and the number of the cluster's threads."""
    require("distributed", extra="cluster")
    from distributed import Client, KilledWorker

    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError) as error:
        raise CribError(
            f"cannot reach a Dask scheduler at {brief(address)} ({error}); "
            "start one with `dask scheduler` and give the address that it prints"
        ) from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            message = f"waiting for a worker; start one with `dask worker {address}`"
            warnings.warn(message, stacklevel=1)

        def submit(*task: Any) -> Future[Any]:
            # Send the task as bytes, so that the scheduler need not import crib-env, and a worker
            # that lacks crib-env reports an error instead of shutting down and leaving us waiting.
            return client.submit(pickle.loads, cloudpickle.dumps(_Call(*task)), pure=False)

        try:
            yield submit, threads
        except ModuleNotFoundError as error:
            raise CribError(
                f"a Dask worker cannot import {error.name}; install crib-env there, with the "
                "extras that it has here"
            ) from error
        except KilledWorker as error:
            raise CribError(
                "one task killed every Dask worker that tried it; "
                "an agent may have crashed them, and their logs will say more"
            ) from error
        except CancelledError as error:
            raise CribError(f"lost the Dask scheduler at {brief(address)}; restart it") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(clean_up, on_error="ignore")
