"""Where chunks are played: here, on local cores, on a Dask cluster, or on any executor."""

import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from itertools import islice

from crib_agents.tournaments.backends.cluster import cluster
from crib_agents.tournaments.backends.processes import local_processes
from crib_agents.tournaments.backends.transport import PackedPlayer, Submit, play_packed, release
from crib_agents.tournaments.play import play_chunk
from crib_agents.tournaments.schedule import Chunk, Schedule
from crib_agents.tournaments.stats.counts import Outcome
from crib_env.checks import CribError, brief

_AHEAD, _LEAST_AHEAD = 8, 64
"""Chunks handed out at a time, for each worker and in all. A bound keeps memory flat."""


@contextmanager
def outcomes(
    schedule: Schedule, done: int, workers: int, scheduler: str | None, executor: Executor | None
) -> Iterator[Iterator[Outcome]]:
    """The outcomes of the chunks after the first `done` blocks, in the schedule's order."""
    if workers == 1 and scheduler is None and executor is None:
        players = {entrant.label: entrant.player for entrant in schedule.entrants}
        yield (play_chunk(chunk, players) for chunk in schedule.chunks(done))
        return
    tournament = secrets.token_hex(8)
    timeout = schedule.move_timeout
    packed = {e.label: PackedPlayer.pack(e, tournament, timeout) for e in schedule.entrants}
    pending: deque[tuple[Chunk, Future[Outcome]]] = deque()

    def withdraw() -> None:
        """Workers that outlive the tournament would play on for nobody."""
        for _, future in pending:
            future.cancel()

    with ExitStack() as stack:
        if executor is not None:
            submit = stack.enter_context(_borrowed(executor, tournament))
            stack.callback(withdraw)
        elif scheduler is not None:
            submit, workers = stack.enter_context(cluster(scheduler, tournament))
            stack.callback(withdraw)
        else:
            workers = len(list(islice(schedule.chunks(done), workers))) or 1
            built_in = not any(entrant.player.runs_user_code for entrant in schedule.entrants)
            submit = stack.enter_context(local_processes(workers, tournament, built_in))
        ahead = max(_AHEAD * workers, _LEAST_AHEAD)
        yield _in_order(submit, schedule.chunks(done), packed, pending, ahead)


@contextmanager
def _borrowed(executor: Executor, tournament: str) -> Iterator[Submit]:
    try:
        yield lambda chunk, players: executor.submit(play_packed, chunk, players)
    finally:
        release(tournament)  # Its workers may be threads of this process.


def _in_order(
    submit: Submit,
    chunks: Iterable[Chunk],
    packed: dict[str, PackedPlayer],
    pending: deque[tuple[Chunk, Future[Outcome]]],
    ahead: int,
) -> Iterator[Outcome]:
    try:
        for chunk in chunks:
            pending.append((chunk, submit(chunk, [packed[label] for label in chunk.labels])))
            if len(pending) == ahead:
                yield pending[0][1].result()
                pending.popleft()
        while pending:
            yield pending[0][1].result()
            pending.popleft()
    except BrokenExecutor as error:
        names = {brief(label): None for chunk, _ in pending for label in chunk.labels}
        raise CribError(
            f"a worker died in a tournament of {', '.join(names)}: an agent crashed it, memory ran "
            'out, or your script lacks `if __name__ == "__main__":` around its work'
        ) from error
