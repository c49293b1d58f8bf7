"""Playing one chunk. Its outcome depends on the chunk alone, never on who plays it or when."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from crib_agents.tournaments.backends.transport import Parcel
from crib_agents.tournaments.entrants import Entrant
from crib_agents.tournaments.stats.counts import Outcome, count, sides_of
from crib_env.checks import CribError, brief
from crib_env.engine import Array, GameBatch, PlayerFault, Rules, plain
from crib_env.game_records import GameRecord


@dataclass(frozen=True)
class Chunk:
    rules: Rules
    lineup: tuple[Entrant | Parcel, ...]
    blocks: range
    seed: int
    stream: str
    record: bool
    forfeit: bool
    """Whether a fault loses its game, rather than stopping the tournament."""


Submit = Callable[[Chunk], Future[Outcome]]
"""Hands a chunk to a worker."""


@cache
def blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def play_chunk(chunk: Chunk) -> Outcome:
    rules, sides = chunk.rules, sides_of(chunk.rules)
    lineup = [seat.open(rules) if isinstance(seat, Parcel) else seat for seat in chunk.lineup]
    blocks = np.repeat(chunk.blocks, sides)
    batch = GameBatch(rules, len(blocks))
    # In game k of a block the first agent plays side k, and the second every other side.
    seating = (np.arange(rules.seats) % sides != batch.rows[:, None] % sides).astype(int)
    labels = np.array([entrant.label for entrant in lineup], object)[seating]
    moves: list[list[int]] = [[] for _ in blocks] if chunk.record else []
    faults: list[str] = []

    def note_moves(rows: Array, made: Array) -> None:
        for row, move in zip(rows.tolist(), made.tolist(), strict=True):
            moves[row].append(move)

    def note_fault(fault: PlayerFault) -> None:
        label = labels[fault.row, batch.games["to_move"][fault.row]]
        game = f"seed {chunk.seed}, game {chunk.blocks.start * sides + fault.row + 1}"
        faults.append(f"{brief(label)} failed: {fault.reason} ({game}; {_position(fault.view)})")
        if not chunk.forfeit:
            advice = "mend it, or count such games as lost with --on-error forfeit"
            raise CribError(f"{faults[0]}; {advice}") from fault.__cause__

    batch.seating.on_fault = note_fault
    batch.seating.on_moves = note_moves if chunk.record else None
    ids = np.array([batch.seating.register(entrant.player) for entrant in lineup])
    batch.games["seated"][:, : rules.seats] = ids[seating][:, :, None]
    batch.seed(chunk.seed, chunk.stream, blocks)
    # The last bits of a network's sums may vary with the threads. `tournament` lifts the limit.
    blas().limit(limits=1)
    batch.start(batch.rows)
    lines = [
        GameRecord.from_codes(
            rules, made, agents=labels[row], seed=chunk.seed, stream=chunk.stream, row=block
        ).to_line()
        for row, (made, block) in enumerate(zip(moves, blocks.tolist(), strict=False))
    ]
    first_fault = faults[0] if faults else None
    outcome = count(rules, batch.games)
    # The callbacks refer to the batch, and the cycle would keep megabytes until a collection.
    batch.seating.on_fault = batch.seating.on_moves = None
    return replace(outcome, first_fault=first_fault, records="".join(lines).encode())


def _position(view: object) -> str:
    fields = {
        name: json.dumps(value, default=plain, separators=(",", ":")).replace('"', "")
        for name, value in plain(view).items()
        if name not in ("deck", "legal_moves") and value not in (None, ())
    }
    return " ".join(f"{name}={text}" for name, text in fields.items())
