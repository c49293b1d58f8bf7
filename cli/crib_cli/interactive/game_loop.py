"""A game between one person and some agents."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from crib_cli.interactive.prompts import understand
from crib_cli.interactive.scenes import Narrator, Scene
from crib_env import Game
from crib_env.checks import CribError, IllegalMove, brief
from crib_env.game_records import GameRecord
from crib_env.games import Rules
from crib_env.players import Seat, adapt, private_rng
from crib_env.players.spec_syntax import SpecKind, parse_spec
from crib_env.players.specs import resolve

HUMAN = "human"
"""The name of the person's seat, which is seat 0, in a record."""


class InteractiveGame:
    def __init__(self, game: Game, agents: Sequence[str]) -> None:
        self.game, self.agents = game, tuple(agents)
        self._seats: dict[int, Seat] = {}
        for seat, spec in enumerate(self.agents[1:], 1):
            player = adapt(resolve(spec, game.rules))
            # A user's agent could read the seed, and so the cards, out of a plain generator.
            rng = (
                np.random.default_rng([game.seed, seat])
                if player.batched
                else private_rng(game.seed, seat)
            )
            with self._blaming(seat):
                self._seats[seat] = Seat(player, game.rules, rng)
        self._narrator = Narrator(game, seat=0)
        self._news = self._narrator.catch_up()

    @classmethod
    def begin(
        cls, rules: Rules, seed: int | None, opponent: str | None, partner: str | None
    ) -> Self:
        """The opponent is by default the strongest that plays this game."""
        default = opponent or ("expert" if rules.seats == 2 else "montecarlo")
        agents = _seat([HUMAN, *[default] * (rules.seats - 1)], opponent, partner)
        seed = secrets.randbelow(10**9) if seed is None else seed
        return cls(Game(env=rules.id, seed=seed, **rules.arguments), agents)

    @classmethod
    def resume(cls, record: GameRecord, opponent: str | None, partner: str | None) -> Self:
        """Agents that are not named anew are those of the record."""
        start, rules = next(record.steps()), record.replay().rules
        if record.agents[0] != HUMAN:
            raise CribError(f"{record.source}: agents played this game; watch it with crib replay")
        agents = _seat(list(record.agents), opponent, partner)
        for seat, spec in enumerate(agents[1:], 1):
            is_partner = rules.seats == 4 and seat == 2
            runs_no_code = parse_spec(spec).kind in (SpecKind.NAME, SpecKind.PATH)
            # `module:attribute` and `cmd:` run code, which a file must not be able to ask for.
            if (partner if is_partner else opponent) is None and not runs_no_code:
                raise CribError(
                    f"{record.source}: {brief(spec)} is not a known name or a file; if you trust "
                    f"it, give it again with --{'partner' if is_partner else 'opponent'}"
                )
        resumed = cls(start, agents)
        for move in record.moves:
            resumed._repeat(move)
        return resumed

    @property
    def record(self) -> GameRecord:
        return GameRecord.of(self.game, self.agents)

    def play(self, text: str) -> None:
        """Make the person's move. A text that is no legal move changes nothing."""
        self.game.play(understand(self.game.view(0), text))
        self._news += self._narrator.catch_up()

    def advance(self) -> list[Scene]:
        """Let the agents move until it is the person's turn. Returns the scenes not yet given."""
        while seat := self.game.to_move:
            self.game.play(self._ask(seat))
            self._news += self._narrator.catch_up()
        news, self._news = self._news, []
        return news

    def _repeat(self, move: str) -> None:
        if seat := self.game.to_move:
            self._ask(seat)  # Brings its memory and its random numbers to where they were.
        else:
            self._news = []  # The person saw all that came before their own move.
        self.game.repeat(move)
        self._news += self._narrator.catch_up()

    def _ask(self, seat: int) -> Any:
        with self._blaming(seat):
            return self._seats[seat].ask(self.game.view(seat), self.game.events)

    def show_the_end(self) -> None:
        """To the agents that observe."""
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
        for seat in (1, 3) if len(agents) == 4 else range(1, len(agents)):
            agents[seat] = opponent
    if partner is not None:
        if len(agents) != 4:
            raise CribError("only four players have partners; add --players 4")
        agents[2] = partner
    return agents
