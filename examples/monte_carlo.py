"""Information-set Monte Carlo tree search (ISMCTS) for the pegging, as an agent.

crib tournament "examples.monte_carlo:Ismcts?iterations=200" greedy --games 100
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

import crib_agents
from crib_env import Game

EXPLORATION = 3.0
"""In points, as the results are."""


@dataclass
class Node:
    """The cards laid so far, by rank. It stands for every deal in which they could be."""

    visits: int = 0
    chances: int = 0
    """The visits to its parent at which its card could have been laid."""
    total: float = 0.0
    """Of the results for the seat that laid it."""
    children: dict[tuple[int, int], "Node"] = field(default_factory=lambda: defaultdict(Node))

    def bound(self) -> float:
        if not self.visits:
            return math.inf
        doubt = math.sqrt(math.log(self.chances) / self.visits)
        return self.total / self.visits + EXPLORATION * doubt


@dataclass(frozen=True)
class Ismcts:
    iterations: int = 200

    def act(self, view, rng):
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        if getattr(view, "phase", None) != "peg":  # Luck swamps a tree here: try each move alike.
            values = crib_agents.rollouts(view, rng, n=self.iterations)
            return max(values, key=values.get)
        root, game = Node(), Game.from_view(view, rng)
        for _ in range(self.iterations):
            search(root, game.resample(view.seat, rng))
        return max(view.legal_moves, key=lambda move: root.children[view.seat, move[0].rank].visits)


def search(node: Node, game: Game) -> None:
    """Go down the tree in one guess at the hidden cards, and credit each card laid on the way."""
    # Any order of play leads to the same show, so taking one from another leaves only the pegging.
    plain, dealer, path = game.clone(), game.dealer, []
    while not plain.over and plain.dealer == dealer:
        plain.play(plain.legal_moves[-1])
    while not game.over and game.dealer == dealer:
        seat = game.to_move
        moves = {move[0].rank: move for move in game.legal_moves}
        for rank in moves:
            node.children[seat, rank].chances += 1
        rank = max(moves, key=lambda rank: node.children[seat, rank].bound())
        node = node.children[seat, rank]
        path.append((seat, node))
        game.play(moves[rank])
    gains = np.subtract(game.scores, plain.scores).tolist()
    for seat, node in path:
        own = gains[seat % len(gains)]
        node.visits += 1
        node.total += own - (sum(gains) - own) / (len(gains) - 1)
