"""Refuses work that would not fit in memory, before any of it is allocated."""

from crib_env.checks import CribError

_WORTH_CHECKING = 1 << 26


def check_memory(what: str, size: int, fix: str, error: type[CribError] = CribError) -> None:
    """Raise `error` if the task described by `what` cannot get the `size` bytes that it needs."""
    if size < _WORTH_CHECKING:
        return
    import psutil  # Imported only here, so that small batches start faster.

    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    if size > free:
        raise error(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free; "
            f"{fix}"
        )
