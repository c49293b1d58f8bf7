"""Plays one batch of a tournament's games, with the same outcome on any worker at any time."""

import json
from collections.abc import Mapping

import numpy as np

from crib_agents.tournaments.counts import Outcome, count_match, count_solitaire
from crib_agents.tournaments.schedule import Chunk
from crib_agents.workers.threads import blas
from crib_env.checks import Argument, CribError, brief
from crib_env.engine import GameBatch, PlayerFault
from crib_env.game_records import Recorder
from crib_env.players import Player
from crib_env.players.program import json_ready
from crib_env.views import seat_of


def play_chunk(chunk: Chunk, players: Mapping[str, Player]) -> Outcome:
    """Play a batch of games and total the results. `players` maps each label to its agent."""
    rules = chunk.rules
    blocks = np.repeat(chunk.blocks, rules.sides)
    batch = GameBatch(rules, len(blocks))
    # Each deal is played once for each side k (a seat, or a partnership). The match's first agent
    # plays side k, and its opponent plays all the other sides.
    seats, seatings = np.arange(rules.seats), batch.rows[:, None] % rules.sides
    entrants = (seats % rules.sides != seatings).astype(int)
    # Partners swap seats between the two games on the same cards, so each follows the other
    # opponent. They also swap from one set of cards to the next, so each takes all four seats.
    partners = (seats // 2 + seatings + blocks[:, None]) % 2
    places = [[chunk.labels.index(own[k]) for k in (0, -1)] for own in chunk.members]
    agents = np.array(places)[entrants, partners]
    labels = np.array(chunk.labels, object)[agents]
    faults, recorder = list[str](), Recorder(rules, batch.games)

    def note(fault: PlayerFault) -> None:
        faults.append(_describe(fault, labels[fault.row, seat_of(fault.view)], chunk))
        if chunk.on_error == "stop":
            advice = "; mend it, or count such games as lost with ", Argument("on_error", "forfeit")
            raise CribError(faults[0], *advice) from fault.__cause__

    batch.seating.on_fault = note
    batch.seating.on_moves = recorder.add_moves if chunk.record else None
    ids = np.array([_register(batch, players[label], chunk) for label in chunk.labels])
    batch.seat(ids[agents, seatings])
    batch.seed(chunk.seed, chunk.stream, blocks)
    # Thread count affects a network's rounding, so use one. `tournament()` restores BLAS's count.
    blas().limit(limits=1)
    batch.start(batch.rows)
    outcome = (count_solitaire if rules.seats == 1 else count_match)(rules, batch.games)
    outcome.first_fault = faults[0] if faults else None
    if chunk.record:
        records = recorder.lines(labels.tolist(), chunk.seed, chunk.stream, blocks.tolist())
        outcome.records = records.encode()
    return outcome


def _register(batch: GameBatch, player: Player, chunk: Chunk) -> list[int]:
    """Register a player with the batch, and return its player id in each rotation of the seats."""
    # All rotations use the same cards, so each gets its own copy of a player that has memory.
    own = player.for_seatings(chunk.labels, chunk.rules.sides)
    # A stateless player needs no copies. Giving it one id lets it move in all games at once.
    ids = {key: batch.seating.register(each) for key, each in {id(p): p for p in own}.items()}
    return [ids[id(each)] for each in own]


def _describe(fault: PlayerFault, label: str, chunk: Chunk) -> str:
    """Say in one line who failed and why, in which game, and in what position."""
    game = f"seed {chunk.seed}, game {chunk.blocks.start * chunk.rules.sides + fault.row + 1}"
    position = " ".join(
        f"{name}={json.dumps(value, default=json_ready, separators=(',', ':'))}".replace('"', "")
        for name, value in json_ready(fault.view).items()
        if name not in ("deck", "legal_moves") and value not in (None, ())
    )
    return f"{brief(label)} failed: {fault.reason} ({game}; {position})"
