"""A game between one person and some agents."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from crib_agents.replays.scenes import Narrator, Scene
from crib_cli.interactive.prompts import understand
from crib_env import Game
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.game_records import GameRecord
from crib_env.games import Rules
from crib_env.players import Seat, adapt, private_rng
from crib_env.players.spec_syntax import runs_no_code
from crib_env.players.specs import resolve

HUMAN = "human"
"""The name of the person's seat in a record."""


class InteractiveGame:
    def __init__(self, game: Game, agents: Sequence[str]) -> None:
        self.game, self.agents = game, tuple(agents)
        self.seat = self.agents.index(HUMAN)
        """The person's. It is 0, except in a rematch with the seats swapped."""
        self._seats: dict[int, Seat] = {}
        for seat, spec in enumerate(self.agents):
            if seat == self.seat:
                continue
            player = adapt(resolve(spec, game.rules))
            # A user's agent could read the seed, and so the cards, out of a plain generator.
            rng = (
                np.random.default_rng([game.seed, seat])
                if player.batched
                else private_rng(game.seed, seat)
            )
            with self._blaming(seat):
                self._seats[seat] = Seat(player, game.rules, rng)
        self._narrator = Narrator(game, self.seat)
        self.scenes = self._narrator.catch_up()
        """The whole game so far, as the person saw it."""
        self._told = 0

    @classmethod
    def begin(
        cls, rules: Rules, seed: int | None, opponent: str | None, partner: str | None
    ) -> Self:
        """Start a new game. The default opponent is the strongest agent that plays it."""
        default = opponent or ("expert" if rules.seats == 2 else "montecarlo")
        agents = _seat([HUMAN, *[default] * (rules.seats - 1)], opponent, partner)
        seed = secrets.randbits(96) if seed is None else seed
        return cls(Game(env=rules.id, seed=seed, **rules.arguments), agents)

    @classmethod
    def resume(
        cls,
        record: GameRecord,
        opponent: str | None,
        partner: str | None,
        trusted: Collection[str] = (),
    ) -> Self:
        """Go on with a saved game. Agents that are not named anew are those of the record."""
        start, rules = next(record.steps()), record.replay().rules
        if HUMAN not in record.agents:
            raise CribError(f"{record.source}: agents played this game; watch it with crib replay")
        agents = _seat(list(record.agents), opponent, partner)
        for seat, spec in enumerate(agents):
            is_partner = rules.seats == 4 and (seat - agents.index(HUMAN)) % 2 == 0
            is_safe = spec in (HUMAN, *trusted) or runs_no_code(spec)
            # `module:attribute` and `cmd:` run code, which a file must not be able to ask for.
            if (partner if is_partner else opponent) is None and not is_safe:
                raise CribError(
                    f"{record.source}: {brief(spec)} is not a known name or a file; if you trust "
                    f"it, give it again with --{'partner' if is_partner else 'opponent'}"
                )
        resumed = cls(start, agents)
        for move in record.moves:
            resumed._repeat(move)
        return resumed

    def rematch(self) -> Self:
        """Return a game with the same cards, in which everybody has moved one seat on."""
        rules, first = self.game.rules, self.record
        game = Game(
            env=rules.id, seed=first.seed, stream=first.stream, row=first.row, **rules.arguments
        )
        return type(self)(game, [self.agents[-1], *self.agents[:-1]])

    @property
    def record(self) -> GameRecord:
        return GameRecord.of(self.game, self.agents)

    def play(self, text: str) -> None:
        """Make the person's move. A text that is no legal move changes nothing."""
        self.game.play(understand(self.game.view(self.seat), text))
        self.scenes += self._narrator.catch_up()

    def advance(self) -> list[Scene]:
        """Let the agents move until it is the person's turn. Return the scenes not yet given."""
        while (seat := self.game.to_move) in self._seats:
            self.game.play(self._ask(seat))
            self.scenes += self._narrator.catch_up()
        news, self._told = self.scenes[self._told :], len(self.scenes)
        return news

    def _repeat(self, move: str) -> None:
        if (seat := self.game.to_move) in self._seats:
            # Asking the agent again restores its memory and the state of its generator.
            self._ask(seat)
        else:
            self._told = len(self.scenes)  # The person saw all that came before their own move.
        self.game.repeat(move)
        self.scenes += self._narrator.catch_up()

    def _ask(self, seat: int) -> Any:
        with self._blaming(seat):
            return self._seats[seat].ask(self.game.view(seat), self.game.events)

    def show_the_end(self) -> None:
        """Show the last events of the game to the agents that observe."""
        for number, seat in self._seats.items():
            with self._blaming(number):
                seat.show(self.game.events)

    @contextmanager
    def _blaming(self, seat: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # An illegal move's message would list the cards in the agent's hand.
            reason = error.reason if isinstance(error, IllegalMove) else error
            raise CribError(
                f"{brief(self.agents[seat])} failed to move: {type(error).__name__}: {reason}"
            ) from error


def _seat(agents: list[str], opponent: str | None, partner: str | None) -> list[str]:
    if opponent is not None:
        if len(agents) == 1:
            raise CribError("a solitaire has no opponent; leave out --opponent")
        for step in (1, 3) if len(agents) == 4 else range(1, len(agents)):
            agents[(agents.index(HUMAN) + step) % len(agents)] = opponent
    if partner is not None:
        if len(agents) != 4:
            raise CribError("only four players have partners; add --players 4")
        agents[(agents.index(HUMAN) + 2) % 4] = partner
    return agents
