"""Finds a game's position in the expert's tables, and the card to lay there without a search."""

from crib_agents.expert.tables import MOST_NEEDED, RACE
from crib_agents.pegging.hands import DEALER, PONE
from crib_agents.pegging.tree import GO, OFF_TREE, chances, follow, start
from crib_env.arrays import Array
from crib_env.core.cards import lowest_bit, popcount
from crib_env.core.kernel import Struct, kernel
from crib_env.core.pegging import peg_points, ranks_that_fit

PLAYS = 8
"""The number of cards laid in one deal."""
ANY_NEED = 1000
"""A need that is never met, for play that ignores the score."""
SOLVED, PEGS_OUT, UNSOLVED = range(3)
"""The sources from which `plain_chances` can take its answer."""
_MOST_FOR_A_CARD = 14
_FAR = 40
"""With more than this to go, a player is out of reach of the end in this deal."""


@kernel
def needs_of(game: Struct) -> tuple[int, int]:
    """The points that the seat to move and the other still need, within the tables.

    In a longer game only the lead matters until the end nears, so both needs move in together.
    """
    own = max(game.target - game.scores[game.to_move], 1)
    other = max(game.target - game.scores[1 - game.to_move], 1)
    shift = max(min(max(own, other) - MOST_NEEDED, min(own, other) - _FAR), 0)
    return min(own - shift, MOST_NEEDED), min(other - shift, MOST_NEEDED)


@kernel
def race_of(role: int, need: int, other_need: int) -> tuple[int, int]:
    """Return the index in a `RaceTable` of a deal that begins with these needs."""
    if need > RACE or other_need > RACE:
        return 0, 0
    return (need, other_need) if role == PONE else (other_need, need)


@kernel
def locate(nodes: Array, game: Struct, history: Array) -> bool:
    """Replay the pegging. Returns whether it can have led to this game, with a card to lay.

    `history[k]` becomes the position at which card k was laid, and `history[PLAYS]` the present.
    """
    here = history[PLAYS]
    start(here)
    if not 0 <= game.n_plays < PLAYS:
        return False
    play = 0
    for _ in range(2 * PLAYS):
        past = play < game.n_plays
        seat = int(game.plays[play, 0]) if past else game.to_move
        action = (int(game.plays[play, 1]) if past else lowest_bit(game.hands[seat])) >> 2
        role = DEALER if seat == game.dealer else PONE
        if here.to_move != role or action >= ranks_that_fit(here.count):
            action = GO
        elif not past:
            return here.count == game.count and here.left[role] == popcount(game.hands[seat])
        else:
            history[play] = here
            play += 1
        if here.node != OFF_TREE and not nodes[here.node].actions >> action & 1:
            return False
        follow(nodes, here, action)
    return False


@kernel
def plain_chances(
    nodes: Array, strategy: Array, here: Struct, hand: int, options: int, need: int, odds: Array
) -> int:
    """Write the chance of each option: a card that pegs out, or else the solved strategy's.

    Where the tree is not followed, the card with the most points now is laid.
    """
    if options & (options - 1) == 0:
        odds[lowest_bit(options)] = 1.0
        return SOLVED
    if need <= _MOST_FOR_A_CARD or here.node == OFF_TREE:
        best, points = most_points(here, options)
        if points >= need or here.node == OFF_TREE:
            while options:
                odds[lowest_bit(options)] = 0.0
                options &= options - 1
            odds[best] = 1.0
            return PEGS_OUT if points >= need else UNSOLVED
    return SOLVED if chances(nodes, strategy, here, hand, odds) else UNSOLVED


@kernel
def most_points(here: Struct, ranks: int) -> tuple[int, int]:
    """Return the rank that scores most now, the highest if several do, and its points."""
    best = most = 0
    while ranks:
        points = peg_points(here.pile, here.count, lowest_bit(ranks))
        if points >= most:
            best, most = lowest_bit(ranks), points
        ranks &= ranks - 1
    return best, most


@kernel
def kept_by_mover(game: Struct) -> int:
    """Return the mover's four cards for the show: those still held and those already laid."""
    kept = game.hands[game.to_move]
    for play in range(game.n_plays):
        if game.plays[play, 0] == game.to_move:
            kept |= 1 << game.plays[play, 1]
    return kept
