"""Compares a move with the other legal moves, using the values of the game's strongest player."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crib_env.cards import RANKS, spell
from crib_env.checks import errors_at
from crib_env.game_records import GameRecord
from crib_env.games import Rules
from crib_env.notation import FORFEIT, read_move, spell_move
from crib_env.players.specs import resolve
from crib_env.views import AnyView, Move, PatienceView, Phase, View, seat_of

ROLES = ("pone", "non-dealer", "dealer's partner", "dealer")


@dataclass(frozen=True)
class Value:
    """The value of one move, in points and in probability of winning."""

    points: float
    """The expected point margin in the rest of the deal, or in a solitaire the expected score."""
    win: float | None = None
    """The chance of winning the game. For three or four players, it is None until near the end."""

    @property
    def worth(self) -> float:
        """The number that ranks the move: its win probability if known, or else its points."""
        return self.points if self.win is None else self.win


@dataclass(frozen=True)
class Decision:
    """A move that was made in a position with more than one legal move."""

    view: Any
    """The view of the player to move, which holds all that they knew."""
    played: Move
    """The move made."""
    values: dict[Move, Value]
    """The value of every legal move, the best first."""
    game: int = 1
    """The number, from 1, of the game in its file, or of the deal among those played to analyse."""
    move: int | None = None
    """The move's number among all the moves of a recorded game, from 1."""

    @property
    def best(self) -> Move:
        """The move with the highest value."""
        return next(iter(self.values))

    @property
    def loss(self) -> float:
        """The highest expected points of any legal move, minus those of the move played."""
        most = max(value.points for value in self.values.values())
        return most - self.values[self.played].points

    @property
    def win_loss(self) -> float | None:
        """The win probability lost by the move played, or None if moves have only point values."""
        return None if self.values[self.played].win is None else self.cost

    @property
    def cost(self) -> float:
        """What the move played lost: in win probability if that is known, or else in points."""
        return max(value.worth for value in self.values.values()) - self.values[self.played].worth

    @property
    def seat(self) -> int:
        """The seat of the player who moved."""
        return seat_of(self.view)

    @property
    def phase(self) -> str:
        """The phase of the decision: "discard" or "peg", or "play" in a solitaire."""
        return str(self.view.phase) if isinstance(self.view, View) else "play"

    @property
    def role(self) -> str | None:
        """The player's role: dealer, pone, non-dealer or dealer's partner. A solitaire has None."""
        view = self.view
        if not isinstance(view, View):
            return None
        if view.seat == view.dealer:
            return "dealer"
        if view.players == 2:
            return "pone"
        return "non-dealer" if (view.seat - view.dealer) % len(view.scores) else "dealer's partner"

    @property
    def scores(self) -> tuple[int, ...]:
        """The scores before the move, the player's own side first."""
        if not isinstance(self.view, View):
            return (self.view.score,)
        side = self.seat % len(self.view.scores)
        return self.view.scores[side:] + self.view.scores[:side]

    @property
    def held(self) -> Move:
        """The player's hand or, in a solitaire that has no hand, the card to be placed."""
        return self.view.hand if isinstance(self.view, View | PatienceView) else (self.view.card,)

    def to_dict(self) -> dict[str, Any]:
        """Return the decision as plain values, ready for JSON."""
        view, pegging = self.view, {}
        if isinstance(view, View):
            starter, laid = view.starter and str(view.starter), spell(c for _, c in view.plays)
            pegging = {"starter": starter, "laid": laid, "count": view.count}
        return {
            **{name: getattr(self, name) for name in ("game", "move", "seat", "phase", "role")},
            "scores": list(self.scores),
            "hand": spell(self.held),
            **pegging,
            "played": spell_move(self.played),
            "best": spell_move(self.best),
            "loss": self.loss,
            "win_loss": self.win_loss,
            "values": {spell_move(move): vars(value) for move, value in self.values.items()},
        }


def is_costly(decision: Decision, decimals: int = 2) -> bool:
    """Return whether the cost stays above 0 when rounded: to `decimals` for points, else 0.1%."""
    return round(decision.cost, decimals if decision.win_loss is None else 3) > 0


def has_choice(rules: Rules, view: AnyView) -> bool:
    """Return whether the player has a real choice. In pegging, equal ranks count as one move."""
    return len({rules.moves.to_action(view, move) for move in view.legal_moves}) > 1


class Judge:
    """Values moves with the game's strongest agent, which sees only what the player could see."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.name = "expert" if rules.seats <= 2 else "montecarlo"
        self._whole_game = rules.arguments.get("episode") == "game"
        self._leads: dict[tuple[int, ...], list[float]] = {}

    @property
    def is_quick(self) -> bool:
        """Whether moves are quick to value. With 6 to 12 ranks, pegging must be solved first."""
        return not 5 < len(self.rules.arguments.get("ranks", RANKS)) < len(RANKS)

    @cached_property
    def agent(self) -> Any:
        return resolve(self.name, self.rules)

    def values(self, view: AnyView) -> dict[Move, Value]:
        """Return each legal move's value, the best first. Points break ties in win probability."""
        # Far from the end of the game, sampled win rates are too noisy to rank moves by.
        to_win = self._whole_game and (self.name == "expert" or self.agent.units(view) == "win")
        points, wins = self._points(view), self.agent.values(view, "win") if to_win else {}
        values = [(move, Value(points[move], wins.get(move))) for move in points]
        return dict(sorted(values, key=lambda item: (-round(item[1].worth, 6), -item[1].points)))

    def chance_of_winning(self, decision: Decision) -> float | None:
        """Return the win probability after a decision, or None unless an episode is a full game."""
        if (win := decision.values[decision.played].win) is None and self._whole_game:
            # Playing out whole games is slow, so use fewer rollouts than `montecarlo`'s default.
            sampler = resolve("montecarlo?n=300", self.rules)
            return sampler.values(decision.view, "win")[decision.played]
        return win

    def _points(self, view: Any) -> dict[Move, float]:
        if self.rules.seats != 2 or view.phase != Phase.PEG or view.plays:
            return self.agent.values(view, "points")
        # Cache the opening lead's values, which are slow to find and depend only on the ranks held.
        if (ranks := tuple(card.rank for card in view.hand)) not in self._leads:
            self._leads[ranks] = list(self.agent.values(view, "points").values())
        return dict(zip(view.legal_moves, self._leads[ranks], strict=True))

    def decisions(
        self, record: GameRecord, seats: Collection[int] | None = None, game: int = 1
    ) -> Iterator[Decision]:
        """Yield the decisions of `seats` (default: all), each labelled as game number `game`."""
        for step in record.steps():
            made = len(step.moves)
            if made == len(record.moves) or step.over or record.moves[made] == FORFEIT:
                continue
            view = step.view()
            if (seats is None or step.to_move in seats) and has_choice(self.rules, view):
                with errors_at(f"{record.source}, move {made + 1}"):
                    played = read_move(self.rules, view, record.moves[made])
                yield Decision(view, played, self.values(view), game, made + 1)
