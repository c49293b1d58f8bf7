"""The inputs that a scorer gets for each action of each game.

A scorer is one small network that is run once for each legal action. Its inputs are only copies and
sums of the observation's entries, arranged from that action's point of view: the ranks that this
discard keeps, say, or how far the last cards laid are in rank from the card to be played.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, count
from math import prod
from typing import Any, NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.cards import CARD_WIDTH
from crib_env.core.cribbage.rules import LAY_RANK
from crib_env.core.solitaire.grid import CELL_OF, FIRST_PILE
from crib_env.core.solitaire.lines import GAIN_SCALE
from crib_env.games import Rules
from crib_env.players.networks import CONSTANT, ActionFeatures

NOTHING = -2
"""A special observation index. A network input that reads it gets 0."""
Parts = dict[str, Array]
"""Maps the name of each part of the observation to the indices of its entries."""
Inputs = Iterator[tuple[Any, ...]]
"""A generator of one action's network inputs. Each tuple holds the fields of one `Group`."""


class Group(NamedTuple):
    """A group of the network's inputs that are all normalised with the same gain and centre."""

    sources: Array
    """Observation indices, of shape [terms, inputs]. Input i sums the entries named in column i."""
    gain: float
    """The network sees (input - centre) * gain, which should have about mean 0 and spread 1."""
    centre: float = 0.0
    knots: tuple[float, ...] = ()
    """Thresholds on the input. Each adds a fixed ReLU unit that is active below that threshold."""


@dataclass(frozen=True, eq=False)
class Head:
    """Describes the inputs of the network that scores one kind of action, such as discards."""

    features: ActionFeatures
    gains: Array
    centres: Array
    knots: tuple[tuple[int, float], ...]
    """Pairs (input index, threshold). Each adds a fixed ReLU unit, active below the threshold."""
    output_gain: float = 1.0
    """A multiplier for the network's output, so that small weight updates change it by more."""
    direct_gain: float = 0.0
    """The scale of a skip connection from the inputs to the second layer. 0 means there is none."""

    def widened(self, extra: int) -> "Head":
        """Return a copy with `extra` unscaled inputs appended, for features that the user adds."""
        gains = np.pad(self.gains, (0, extra), constant_values=1)
        return replace(self, gains=gains, centres=np.pad(self.centres, (0, extra)))


def head_of(actions: Iterable[int], inputs_of: Callable[[int], Inputs]) -> Head:
    """Build the `Head` that scores `actions`. `inputs_of(action)` yields that action's inputs."""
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
    """Return special observation indices that always read as 1 at `place`, and as 0 elsewhere."""
    return np.where(np.arange(width) == place, CONSTANT, NOTHING)


def window(sources: Array, first: int, width: int) -> Array:
    """Slice `width` entries from index `first` of the last axis, padding with `NOTHING`."""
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


def _pile_inputs(at: Parts, rank: int, reach: int) -> Inputs:
    """Yield network inputs for laying `rank`: the new count, and the cards held, seen and laid.

    Some are centred on `rank`, such as the number of cards seen of each rank in `rank` +/- `reach`.
    """
    plays = at["plays"]
    # Each row of `plays` encodes a card, and then a flag that is set if this player laid it.
    seen, own = plays[:-1, :13], 13
    if "starter" in at:
        seen, own = np.vstack([seen, at["discarded"][:, :13], at["starter"][:13]]), CARD_WIDTH
    yield one_hot(rank, 13), 1
    yield window(at["count"], -min(rank + 1, 10), 32), 1
    yield at["ranks"], 4
    yield window(at["ranks"], rank - 2, 5), 4
    yield seen, 1
    yield window(seen, rank - reach, 2 * reach + 1), 1
    for age in range(4):
        yield window(plays[age, :13], rank - 3, 7), 1
        yield plays[age, [own, -1]], 1


def pegging_inputs(at: Parts, rank: int) -> Inputs:
    """List the inputs for laying `rank` in the pegging game."""
    yield from _pile_inputs(at, rank, 2)
    yield at["plays"][:3, :13].ravel(), 1
    yield at["left"][:2], 4, 0.6
    yield at["gos"][:2], 1
    yield at["dealer"][:2], 1
    if "points" in at:
        yield at["points"][rank], 8
        yield at["mean_reply"][rank], 8


def _cribbage(at: Parts, seats: int, action: int) -> Inputs:
    if (rank := action - LAY_RANK) < 0:
        yield from discard_inputs(at, 6 if seats == 2 else 5, action)
    else:
        yield from _pile_inputs(at, rank, 0)
        yield at["plays"][[0, 2], :13].ravel(), 1
        yield at["left"][:seats], 4
        yield at["gos"][:seats], 1
    yield at["dealer"][:seats], 1
    if "needed" in at:
        yield at["needed"][:2], 6, 0.3
    if rank >= 0 and "points" in at:
        yield at["points"][rank], 8
        yield at["mean_reply"][rank], 8
    if rank >= 0 and "best_reply" in at:
        yield at["best_reply"][rank], 24, 0.05
        yield at["own_answer"][rank], 24, 0.03


def _place(at: Parts, action: int, cell: int | None = None) -> Inputs:
    """List the network inputs for placing a card in a 4x4 grid. The cell defaults to `action`."""
    row, column = divmod(action if cell is None else cell, 4)
    cells = at["cells"].reshape(4, 4, CARD_WIDTH)
    yield cells[row], 1
    yield cells[:, column], 1
    yield at["card"], 1
    yield at["turn"], 2
    if "gains" in at:
        yield at["gains"][action], 32, 0.5


def _grid(at: Parts, action: int) -> Inputs:
    if action < FIRST_PILE:
        cell = int(CELL_OF[action])
        yield one_hot(cell // 4 - 3, 1), 1  # Whether the cell is in the cut card's row.
        yield one_hot(cell % 4 - 3, 1), 1  # Whether the cell is in the cut card's column.
        yield at["extent"][[0, 1], divmod(action, 7)], 1
        yield at["owed"], 2
        yield from _place(at, action, cell)
    else:
        this, other = action - FIRST_PILE, FIRST_PILE + 1 - action
        yield at["card"][:13], 1
        yield at["piles"][this, :2].ravel(), 1
        yield at["counts"][[this, other]], 6
        yield at["owed"][[other, 2]], 2
        yield at["turn"], 2
        if "gains" in at:
            yield at["gains"][action], 32, 0.5


def _summary(at: Parts, rules: Rules, action: int) -> Inputs:
    """Yield an action's inputs for `inputs="summary"`: estimates of its points, and context."""
    if "worth" in at:
        yield at["worth"][action], 6, 0.5
        yield np.concatenate([part for name, part in at.items() if name != "worth"]), 1, 0.5
    elif "gains" in at:
        yield at["gains"][action], GAIN_SCALE / 2, 0.5
        yield at["turn"], 2, 0.5
        if "owed" in at:
            yield at["owed"], 1, 0.5
    elif "mean_hand" in at and action < LAY_RANK:
        yield at["mean_hand"][action], 12, 0.25
        yield at["mean_crib"][action], 12, 0.5 if "dealer" in at else 0.15
        if "dealer" in at:
            yield at["dealer"][: rules.seats], 1, 0.5
    else:
        rank = action - (rules.n_actions - 13)
        pips = np.full((min(rank + 1, 10), 1), CONSTANT)
        yield at["points"][rank], 16
        yield at["best_reply"][rank], 24, 0.05
        yield at["own_answer"][rank], 16, 0.03
        yield pips, 0.15, 6
        # The pegging count is observed as one-hot. To get it as a number, add entry k in k times.
        yield np.vstack([pips, at["count"].repeat(np.arange(32))[:, None]]), 0.1, 16
        yield at["ranks"][rank], 4, 0.25
        yield at["dealer"][: rules.seats], 1, 0.5
        yield at["left"][:1], 2, 0.5


def heads_for(rules: Rules, observation: str, is_summary: bool, with_scores: bool) -> list[Head]:
    """Describe the inputs of a game's networks. Each kind of action has a network of its own.

    With `is_summary` the inputs are a few precomputed features, not the cards. `with_scores` adds
    the players' scores, so set it only if the scores in training vary as they do in real games.
    """
    at, kinds = parts_of(rules.observations.shapes(observation)), [range(rules.n_actions)]
    if not (with_scores or is_summary):
        at.pop("needed", None)
    match rules.id:
        case "Cribbage-v0":
            inputs = partial(_cribbage, at, rules.seats)
            discards = LAY_RANK if is_summary or rules.seats == 2 else 5
            kinds = [range(discards), range(LAY_RANK, rules.n_actions)]
        case "CribbageGrid-v0":
            inputs = partial(_grid, at)
            kinds = [range(FIRST_PILE), range(FIRST_PILE, rules.n_actions)]
        case "CribbagePegging-v0":
            inputs = partial(pegging_inputs, at)
        case "CribbageSolitaire-v0":
            inputs = partial(discard_inputs, at, 6)
        case "CribbageSquares-v0":
            inputs = partial(_place, at)
    return [head_of(kind, partial(_summary, at, rules) if is_summary else inputs) for kind in kinds]


def parts_of(shapes: Mapping[str, tuple[int, ...]]) -> Parts:
    """Map each part of the observation to its flat indices, in an array shaped like the part."""
    entries = count()
    return {
        name: np.fromiter(entries, np.int64, prod(shape)).reshape(shape)
        for name, shape in shapes.items()
    }
