"""Playing one chunk. Its outcome depends on the chunk alone, never on who plays it or when."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from crib_agents.tournaments.schedule import Chunk
from crib_agents.tournaments.stats.counts import Outcome, count
from crib_agents.workers.threads import blas
from crib_env.arrays import Array
from crib_env.checks import Argument, CribError, brief
from crib_env.engine import GameBatch, PlayerFault
from crib_env.game_records import Recorder
from crib_env.players import Player
from crib_env.players.program import json_ready


def play_chunk(chunk: Chunk, players: Mapping[str, Player]) -> Outcome:
    """Play one chunk of games and return its outcome. `players` holds its agents by label."""
    rules = chunk.rules
    blocks = np.repeat(chunk.blocks, rules.sides)
    batch = GameBatch(rules, len(blocks))
    # In game k of a block the first entrant plays side k, and the second every other side.
    seats, seatings = np.arange(rules.seats), batch.rows[:, None] % rules.sides
    entrants = (seats % rules.sides != seatings).astype(int)
    # Partners change places from one game of a block to the other, which reverses who follows whom.
    # They also do so from block to block, so that each takes all four seats.
    partners = (seats // 2 + seatings + blocks[:, None]) % 2
    places = [[chunk.labels.index(own[k]) for k in (0, -1)] for own in chunk.members]
    agents = np.array(places)[entrants, partners]
    labels = np.array(chunk.labels, object)[agents]
    faults, recorder = _Faults(chunk, batch.games, labels), Recorder(rules, batch.games)
    batch.seating.on_fault = faults.add
    batch.seating.on_moves = recorder.add_moves if chunk.record else None
    ids = np.array([_register(batch, players[label], chunk) for label in chunk.labels])
    batch.seat(ids[agents, seatings])
    batch.seed(chunk.seed, chunk.stream, blocks)
    # The number of threads can change how a network's sums round. `tournament` restores it.
    blas().limit(limits=1)
    batch.start(batch.rows)
    outcome = replace(count(rules, batch.games), first_fault=faults.first)
    if not chunk.record:
        return outcome
    records = recorder.records(labels.tolist(), chunk.seed, chunk.stream, blocks.tolist())
    return replace(outcome, records="".join(record.to_line() for record in records).encode())


def _register(batch: GameBatch, player: Player, chunk: Chunk) -> list[int]:
    """Register a player with the batch, and return its id for each seating."""
    # The seatings get the same cards, so they must share no process and no memory.
    own = player.for_seatings(chunk.labels, chunk.rules.sides)
    # A player that remembers nothing serves every seating, and is asked for them all at once.
    ids = {key: batch.seating.register(each) for key, each in {id(p): p for p in own}.items()}
    return [ids[id(each)] for each in own]


class _Faults:
    """Handles players' errors in a chunk. `labels` names the agent in each game and seat."""

    def __init__(self, chunk: Chunk, games: Array, labels: Array) -> None:
        self.chunk, self.games, self.labels = chunk, games, labels
        self.first: str | None = None

    def add(self, fault: PlayerFault) -> None:
        chunk, label = self.chunk, self.labels[fault.row, fault.seat]
        game = f"seed {chunk.seed}, game {chunk.blocks.start * chunk.rules.sides + fault.row + 1}"
        message = f"{brief(label)} failed: {fault.reason} ({game}; {_position(fault.view)})"
        if not chunk.forfeit:
            advice = "; mend it, or count such games as lost with "
            raise CribError(message, advice, Argument("on_error", "forfeit")) from fault.__cause__
        self.first = self.first or message


def _position(view: object) -> str:
    fields = {
        name: json.dumps(value, default=json_ready, separators=(",", ":")).replace('"', "")
        for name, value in json_ready(view).items()
        if name not in ("deck", "legal_moves") and value not in (None, ())
    }
    return " ".join(f"{name}={text}" for name, text in fields.items())
