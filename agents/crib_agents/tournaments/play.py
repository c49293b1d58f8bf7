"""Playing one chunk. Its outcome depends on the chunk alone, never on who plays it or when."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from crib_agents.tournaments.schedule import Chunk
from crib_agents.tournaments.stats.counts import Outcome, count
from crib_env.checks import Argument, CribError, brief
from crib_env.engine import Array, GameBatch, Player, PlayerFault, plain
from crib_env.game_records import GameRecord


@cache
def blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def play_chunk(chunk: Chunk, players: Mapping[str, Player]) -> Outcome:
    """`players` holds the chunk's agents by label."""
    rules = chunk.rules
    blocks = np.repeat(chunk.blocks, rules.sides)
    batch = GameBatch(rules, len(blocks))
    # In game k of a block the first agent plays side k, and the second every other side.
    agents = (np.arange(rules.seats) % rules.sides != batch.rows[:, None] % rules.sides).astype(int)
    log = _Log(chunk, batch.games, np.array(chunk.labels, object)[agents])
    batch.seating.on_fault = log.add_fault
    batch.seating.on_moves = log.add_moves if chunk.record else None
    ids = np.array([batch.seating.register(players[label]) for label in chunk.labels])
    batch.games["seated"][:, : rules.seats] = ids[agents][:, :, None]
    batch.seed(chunk.seed, chunk.stream, blocks)
    # The last bits of a network's sums may vary with the threads. `tournament` lifts the limit.
    blas().limit(limits=1)
    batch.start(batch.rows)
    records = log.records(blocks) if chunk.record else b""
    return replace(count(rules, batch.games), first_fault=log.first_fault, records=records)


class _Log:
    """The moves and faults of a chunk's games. `labels` names the agent in each game and seat."""

    def __init__(self, chunk: Chunk, games: Array, labels: Array) -> None:
        self.chunk, self.games, self.labels = chunk, games, labels
        self.moves: dict[int, list[int]] = defaultdict(list)
        self.first_fault: str | None = None

    def add_moves(self, rows: Array, moves: Array) -> None:
        for row, move in zip(rows.tolist(), moves.tolist(), strict=True):
            self.moves[row].append(move)

    def add_fault(self, fault: PlayerFault) -> None:
        chunk, label = self.chunk, self.labels[fault.row, self.games["to_move"][fault.row]]
        game = f"seed {chunk.seed}, game {chunk.blocks.start * chunk.rules.sides + fault.row + 1}"
        message = f"{brief(label)} failed: {fault.reason} ({game}; {_position(fault.view)})"
        if not chunk.forfeit:
            advice = "; mend it, or count such games as lost with "
            raise CribError(message, advice, Argument("on_error", "forfeit")) from fault.__cause__
        self.first_fault = self.first_fault or message

    def records(self, blocks: Array) -> bytes:
        rules, seed, stream = self.chunk.rules, self.chunk.seed, self.chunk.stream
        return "".join(
            GameRecord.from_codes(
                rules, self.moves[row], agents=self.labels[row], seed=seed, stream=stream, row=block
            ).to_line()
            for row, block in enumerate(blocks.tolist())
        ).encode()


def _position(view: object) -> str:
    fields = {
        name: json.dumps(value, default=plain, separators=(",", ":")).replace('"', "")
        for name, value in plain(view).items()
        if name not in ("deck", "legal_moves") and value not in (None, ())
    }
    return " ".join(f"{name}={text}" for name, text in fields.items())
