"""The `Rules` class of Cribbage Squares."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, ClassVar

from crib_env.arrays import Array
from crib_env.core.kernel import Struct
from crib_env.core.solitaire import squares
from crib_env.games.moves import ListedMoves
from crib_env.games.solitaire.rules import CARDS, Solitaire, read_place
from crib_env.views import SquaresView


@dataclass(frozen=True)
class Squares(Solitaire):
    id: ClassVar = SquaresView.env
    view_class: ClassVar = SquaresView
    core: ClassVar[ModuleType] = squares
    n_actions: ClassVar = 16
    places: ClassVar = tuple(divmod(cell, 4) for cell in range(16))
    moves: ClassVar = ListedMoves(places, partial(read_place, form="(row, column)"))

    def _own_view(self, game: Struct, deck: tuple[Any, ...]) -> dict[str, Any]:
        cells = tuple([CARDS[card] for card in game["cells"].tolist()])
        counted = game["turn"] == 16
        return {
            "card": CARDS[game["card"]],
            "cells": (cells[:4], cells[4:8], cells[8:12], cells[12:]),
            "starter": deck[16],
            "line_points": tuple(game["line_points"].tolist()) if counted else (),
            "heels": int(game["heels"]) if counted else 0,
            "legal_moves": self.moves.options(0 if game["over"] else int(game["free"]))[0],
        }

    def score_parts(self, games: Array, rows: Array) -> dict[str, Array]:
        across, down = games["line_points"][rows].reshape(-1, 2, 4).sum(axis=2).T
        return {"row_points": across, "column_points": down, "heels_points": games["heels"][rows]}
