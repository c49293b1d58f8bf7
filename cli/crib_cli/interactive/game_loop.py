"""A game between one person and some agents, for the terminal and the browser alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from crib_agents.analysis.decisions import Decision, Judge
from crib_agents.replays.scenes import Narrator
from crib_cli.interactive.saving import SavedGame
from crib_env import Game
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.game_records import GameRecord
from crib_env.games import Rules
from crib_env.players import Seat, adapt, private_rng
from crib_env.players.specs import resolve, runs_no_code
from crib_env.views import Move

HUMAN = "human"
"""The name that a game record gives to the person, in its list of agents."""


def new_record(
    rules: Rules, seed: int | None, opponent: str | None, partner: str | None
) -> GameRecord:
    """Deal a new game. The default opponent is the strongest built-in agent for these rules."""
    game = Game(env=rules.id, seed=seed, **rules.arguments)
    others = [opponent or Judge(rules).name] * (rules.seats - 1)
    return with_agents(GameRecord.of(game, [HUMAN, *others]), opponent, partner)


def with_agents(record: GameRecord, opponent: str | None, partner: str | None) -> GameRecord:
    """Put `opponent` and `partner`, if given, in place of the agents that a record names."""
    own, agents, seats = _own_seat(record), list(record.agents), len(record.agents)
    if opponent is not None and seats == 1:
        raise CribError("a solitaire has no opponent; leave out --opponent")
    if partner is not None and seats != 4:
        raise CribError("only four players have partners; add --players 4")
    for step in range(1, seats):
        role, given = ("partner", partner) if (seats, step) == (4, 2) else ("opponent", opponent)
        seat = (own + step) % seats
        agents[seat] = spec = agents[seat] if given is None else given
        # Specs like `module:attribute` and `cmd:` run code, so never take them from a saved game.
        if spec not in (opponent, partner) and not runs_no_code(spec):
            raise CribError(
                f"{record.source}: {brief(spec)} is not a known name or a file; if you trust it, "
                f"give it again with --{role}"
            )
    return replace(record, agents=tuple(agents))


def _own_seat(record: GameRecord) -> int:
    if HUMAN not in record.agents:
        raise CribError(f"{record.source}: agents played this game; watch it with crib replay")
    return record.agents.index(HUMAN)


class InteractiveGame:
    """Continues a game from its record, and saves it after every move.

    Loading an agent can run code, so the caller must first check the agents that the record names.
    """

    def __init__(self, record: GameRecord, saved: SavedGame) -> None:
        self.judge, self.seat = Judge(record.replay().rules), _own_seat(record)
        self.game, self.agents, self.saved = next(record.steps()), record.agents, saved
        self._seats = {at: self._load(at) for at in range(self.game.players) if at != self.seat}
        self._narrator = Narrator(self.game, self.seat)
        self.scenes = self._narrator.scenes
        """The table after each event of the game so far, as the person saw it."""
        self.first_new = 0
        """The index in `scenes` of the person's latest move, where the next display starts."""
        for move in record.moves:
            if (seat := self.game.to_move) in self._seats:
                self._ask(seat)  # Let the agent choose again, to rebuild its memory and RNG state.
            else:
                self.first_new = len(self.scenes)
            self._narrator.play(move)
        saved.write(record)

    @property
    def record(self) -> GameRecord:
        return GameRecord.of(self.game, self.agents)

    @cached_property
    def decisions(self) -> list[Decision]:
        """The person's decisions, with their values. Read this only once the game is over."""
        return list(self.judge.decisions(self.record, [self.seat]))

    @cached_property
    def chances(self) -> list[float]:
        """The person's win probability after each decision. It is empty except in full cribbage."""
        chances = map(self.judge.chance_of_winning, self.decisions)
        return [chance for chance in chances if chance is not None]

    def play(self, move: Move) -> None:
        """Make the person's move."""
        self.first_new = len(self.scenes)
        self._narrator.play(move)
        self.saved.write(self.record)

    def advance(self) -> None:
        """Let the agents move until it is the person's turn, or the game is over."""
        try:
            while (seat := self.game.to_move) in self._seats:
                self._narrator.play(self._ask(seat))
        finally:
            self.saved.write(self.record)
        if self.game.over:
            for seat, agent in self._seats.items():
                with self._blaming(seat):
                    agent.show(self.game.events)

    def _load(self, seat: int) -> Seat:
        rules, seed = self.game.rules, self.game.seed
        player = adapt(agent := resolve(self.agents[seat], rules))
        # Hash the seed for a user's agent, which could work out the cards from the game's own seed.
        rng = np.random.default_rng([seed, seat]) if player.batched else private_rng(seed, seat)
        with self._blaming(seat):
            return Seat(agent, rng)

    def _ask(self, seat: int) -> Any:
        with self._blaming(seat):
            return self._seats[seat].ask(self.game.view(seat), self.game.events)

    @contextmanager
    def _blaming(self, seat: int) -> Iterator[None]:
        """Report any exception as a failure of the agent in this seat."""
        try:
            yield
        except Exception as error:
            # Give only an illegal move's reason: the full message would reveal the agent's cards.
            reason = error.reason if isinstance(error, IllegalMove) else error
            raise CribError(
                f"{brief(self.agents[seat])} failed to move: {type(error).__name__}: {reason}"
            ) from error
