"""A player that speaks JSON lines, as one in any language would.

crib tournament "cmd:python examples/cmd_agent.py" random
"""

import json
import sys


def value(card: str) -> int:
    return min("A23456789TJQK".index(card[0]) + 1, 10)


for line in sys.stdin:
    view = json.loads(line)
    moves = view["legal_moves"]
    if view["phase"] == "discard":  # Keep the fives, and the cards nearest to them.
        move = max(moves, key=lambda cards: sum(abs(value(card) - 5) for card in cards))
    else:  # Make 15 or 31 if a card does.
        move = max(moves, key=lambda cards: view["count"] + value(cards[0]) in (15, 31))
    print(json.dumps(move), flush=True)
