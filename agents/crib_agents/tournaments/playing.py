"""Playing one chunk. Its outcome depends on the chunk alone, never on who plays it or when."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from crib_agents.records import GameRecord
from crib_agents.tournaments.counting import Outcome, count, sides_of
from crib_agents.tournaments.entrants import Entrant
from crib_agents.tournaments.parcels import Parcel
from crib_env.checks import CribError, brief
from crib_env.core.kernel import Array
from crib_env.games import Rules
from crib_env.players.program import plain
from crib_env.table import PlayerFault, Table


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
    table = Table(rules, len(blocks))
    # In game k of a block the first agent plays side k, and the second every other side.
    seating = (np.arange(rules.seats) % sides != table.rows[:, None] % sides).astype(int)
    labels = np.array([entrant.label for entrant in lineup], object)[seating]
    moves: list[list[int]] = [[] for _ in blocks] if chunk.record else []
    faults: list[str] = []

    def note_moves(rows: Array, made: Array) -> None:
        for row, move in zip(rows.tolist(), made.tolist(), strict=True):
            moves[row].append(move)

    def note_fault(fault: PlayerFault) -> None:
        label = labels[fault.row, table.games["to_move"][fault.row]]
        game = f"seed {chunk.seed}, game {chunk.blocks.start * sides + fault.row + 1}"
        faults.append(f"{brief(label)} failed: {fault.reason} ({game}; {_position(fault.view)})")
        if not chunk.forfeit:
            advice = "mend it, or count such games as lost with --on-error forfeit"
            raise CribError(f"{faults[0]}; {advice}") from fault.__cause__

    table.on_fault = note_fault
    table.on_moves = note_moves if chunk.record else None
    codes = np.array([table.admit(entrant.agent) for entrant in lineup])
    table.games["seated"][:, : rules.seats] = codes[seating][:, :, None]
    table.seed(chunk.seed, chunk.stream, blocks)
    # The last bits of a network's sums may vary with the threads. `tournament` lifts the limit.
    blas().limit(limits=1)
    table.start(table.rows)
    lines = [
        GameRecord.from_codes(
            rules, made, agents=labels[row], seed=chunk.seed, stream=chunk.stream, row=block
        ).to_line()
        for row, (made, block) in enumerate(zip(moves, blocks.tolist(), strict=False))
    ]
    first_fault = faults[0] if faults else None
    outcome = count(rules, table.games)
    # The callbacks refer to the table, and the cycle would keep megabytes until a collection.
    table.on_fault = table.on_moves = None
    return replace(outcome, first_fault=first_fault, records="".join(lines).encode())


def _position(view: object) -> str:
    fields = {
        name: json.dumps(value, default=plain, separators=(",", ":")).replace('"', "")
        for name, value in plain(view).items()
        if name not in ("deck", "legal_moves") and value not in (None, ())
    }
    return " ".join(f"{name}={text}" for name, text in fields.items())
