"""The inputs that a scorer gets for each action of each game, with `inputs="table"` or `"cards"`.

A scorer is one small network that is run once for each legal action. Its inputs are only copies and
sums of the observation's entries, arranged from that action's point of view: the ranks that this
discard keeps, say, or the last cards laid by their distance from this rank.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, count
from math import prod
from typing import Any, NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import CARD_WIDTH
from crib_env.core.cribbage.rules import LAY_RANK
from crib_env.core.solitaire.grid import CELL_OF, FIRST_PILE
from crib_env.games import Rules
from crib_env.players.networks import CONSTANT, ActionFeatures

NOTHING = -2
Parts = dict[str, Array]
"""Maps the name of each part of the observation to the indices of its entries."""
Inputs = Iterator[tuple[Any, ...]]
"""Yields the fields of one `Group` after another, as plain tuples."""


class Group(NamedTuple):
    """Some inputs of the network that are scaled alike."""

    sources: Array
    """Indices into the observation, of shape [terms, inputs]. Each input is a column's sum."""
    gain: float
    """The network sees (input - centre) * gain, which should be about 0 ± 1."""
    centre: float = 0.0
    knots: tuple[float, ...] = ()
    """Thresholds under which an input matters far more. Each gets a fixed hidden unit."""


@dataclass(frozen=True, eq=False)
class Head:
    """The inputs of one network, which scores one kind of action, such as all the discards."""

    features: ActionFeatures
    gains: Array
    centres: Array
    knots: tuple[tuple[int, float], ...]
    """Pairs of an input's index and a threshold from `Group.knots`."""
    output_gain: float = 1.0
    """Multiplies the score, so that an optimiser with small steps can move it far."""
    direct_gain: float = 0.0
    """If not 0, each input also reaches the second layer unchanged, times this. It needs ReLU."""

    def widened(self, extra: int) -> "Head":
        """Return a head that takes `extra` more inputs, unscaled, after those of `features`."""
        gains = np.pad(self.gains, (0, extra), constant_values=1)
        return replace(self, gains=gains, centres=np.pad(self.centres, (0, extra)))


def head_of(actions: Iterable[int], inputs_of: Callable[[int], Inputs]) -> Head:
    """Build the head for `actions`, given a function that lists one action's inputs."""
    wires = []
    for action in actions:
        scales: list[Group] = []
        for group in (Group(*fields) for fields in inputs_of(action)):
            sources = np.atleast_2d(group.sources)
            for (_, place), source in np.ndenumerate(sources):
                if source != NOTHING:
                    wires.append((action, len(scales) + place, source))
            scales += [group] * sources.shape[1]
    features = ActionFeatures(np.array(wires, np.int16))
    used = scales[: features.width]
    gains, centres = np.array([(group.gain, group.centre) for group in used], np.float32).T.copy()
    knots = tuple((place, knot) for place, group in enumerate(scales) for knot in group.knots)
    return Head(features, gains, centres, knots)


def one_hot(place: int, width: int) -> Array:
    """Return `Group.sources` for inputs that ignore the observation: 1 at `place`, else 0."""
    return np.where(np.arange(width) == place, CONSTANT, NOTHING)


def window(sources: Array, first: int, width: int) -> Array:
    """Return `width` sources from index `first`, with `NOTHING` where that is out of range."""
    places = np.arange(first, first + width)
    inside = (places >= 0) & (places < sources.shape[-1])
    return np.where(inside, sources[..., places.clip(0, sources.shape[-1] - 1)], NOTHING)


def discard_inputs(at: Parts, held: int, action: int) -> Inputs:
    thrown = list(list(combinations(range(held), held - 4))[action])
    yield np.delete(at["hand"][:held], thrown, axis=0), 1
    yield at["hand"][thrown], 1
    if "mean_hand" in at:
        yield at["mean_hand"][action], 12, 0.25
        yield at["mean_crib"][action], 12, 0.5


def _cribbage(at: Parts, rules: Rules, with_scores: bool) -> list[Head]:
    held = 6 if rules.seats == 2 else 5

    def table() -> Inputs:
        yield at["dealer"][: rules.seats], 1
        if with_scores:
            yield at["needed"][:2], 6, 0.3

    def discard(action: int) -> Inputs:
        yield from discard_inputs(at, held, action)
        yield from table()

    def lay(action: int) -> Inputs:
        rank, plays = action - LAY_RANK, at["plays"]
        seen = np.vstack([plays[:-1, :13], at["discarded"][:, :13], at["starter"][:13]])
        yield one_hot(rank, 13), 1
        yield window(at["count"], -min(rank + 1, 10), 32), 1
        yield at["ranks"], 4
        yield window(at["ranks"], rank - 2, 5), 4
        yield seen, 1
        yield seen[:, rank : rank + 1], 1
        for age in range(4):
            yield window(plays[age, :13], rank - 3, 7), 1
            yield plays[age, [CARD_WIDTH, -1]], 1
        yield plays[[0, 2], :13].ravel(), 1
        yield at["left"][: rules.seats], 4
        yield at["gos"][: rules.seats], 1
        yield from table()
        if "points" in at:
            yield at["points"][rank], 8
            yield at["mean_reply"][rank], 8
        if "best_reply" in at:
            yield at["best_reply"][rank], 24, 0.05
            yield at["own_answer"][rank], 24, 0.03

    return [
        head_of(range(15 if held == 6 else 5), discard),
        head_of(range(LAY_RANK, LAY_RANK + 13), lay),
    ]


def pegging_inputs(at: Parts, rank: int) -> Inputs:
    """List the inputs for laying `rank`: the new count, and other cards relative to this one."""
    plays = at["plays"]
    # In each play, the flag "laid by me" comes right after the card.
    seen, own = plays[:-1, :13], 13
    if "starter" in at:
        seen, own = np.vstack([seen, at["discarded"][:, :13], at["starter"][:13]]), CARD_WIDTH
    yield one_hot(rank, 13), 1
    yield window(at["count"], -min(rank + 1, 10), 32), 1
    yield at["ranks"], 4
    yield window(at["ranks"], rank - 2, 5), 4
    yield seen, 1
    yield window(seen, rank - 2, 5), 1
    for age in range(4):
        yield window(plays[age, :13], rank - 3, 7), 1
        yield plays[age, [own, -1]], 1
    yield plays[:3, :13].ravel(), 1
    yield at["left"][:2], 4, 0.6
    yield at["gos"][:2], 1
    yield at["dealer"][:2], 1
    if "points" in at:
        yield at["points"][rank], 8
        yield at["mean_reply"][rank], 8


def _pegging(at: Parts, rules: Rules, with_scores: bool) -> list[Head]:
    return [head_of(range(13), lambda rank: pegging_inputs(at, rank))]


def _patience(at: Parts, rules: Rules, with_scores: bool) -> list[Head]:
    return [head_of(range(15), lambda action: discard_inputs(at, 6, action))]


def _place(at: Parts, cell: int, action: int) -> Inputs:
    cells = at["cells"].reshape(4, 4, CARD_WIDTH)
    yield cells[cell // 4], 1
    yield cells[:, cell % 4], 1
    yield at["card"], 1
    yield at["turn"], 2
    if "gains" in at:
        yield at["gains"][action], 32, 0.5


def _squares(at: Parts, rules: Rules, with_scores: bool) -> list[Head]:
    return [head_of(range(16), lambda cell: _place(at, cell, cell))]


def _grid(at: Parts, rules: Rules, with_scores: bool) -> list[Head]:
    def place(action: int) -> Inputs:
        cell = int(CELL_OF[action])
        yield one_hot(cell // 4 - 3, 1), 1  # Whether the cell is in the last row, with the cut.
        yield one_hot(cell % 4 - 3, 1), 1  # Whether it is in the cut's column.
        yield at["extent"][[0, 1], divmod(action, 7)], 1
        yield at["owed"], 2
        yield from _place(at, cell, action)

    def pile(action: int) -> Inputs:
        this, other = action - FIRST_PILE, FIRST_PILE + 1 - action
        yield at["card"][:13], 1
        yield at["piles"][this, :2].ravel(), 1
        yield at["counts"][[this, other]], 6
        yield at["owed"][[other, 2]], 2
        yield at["turn"], 2
        if "gains" in at:
            yield at["gains"][action], 32, 0.5

    return [head_of(range(FIRST_PILE), place), head_of((FIRST_PILE, FIRST_PILE + 1), pile)]


_HEADS = {
    "Cribbage-v0": _cribbage,
    "CribbageGrid-v0": _grid,
    "CribbagePegging-v0": _pegging,
    "CribbageSolitaire-v0": _patience,
    "CribbageSquares-v0": _squares,
}


def heads_for(rules: Rules, observation: str, with_scores: bool) -> list[Head]:
    """Return a game's heads, which read all that this kind of observation offers.

    Pass `with_scores` only if the scores vary during training. Otherwise the network would meet
    new values of those inputs when it plays whole games.
    """
    return _HEADS[rules.id](parts_of(rules.observations.shapes(observation)), rules, with_scores)


def parts_of(shapes: Mapping[str, tuple[int, ...]]) -> Parts:
    """Number an observation's entries, and return the indices of each part in its shape."""
    entries = count()
    return {
        name: np.fromiter(entries, np.int64, prod(shape)).reshape(shape)
        for name, shape in shapes.items()
    }
