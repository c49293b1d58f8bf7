"""Recomputes the full deck's equilibrium: `python -m crib_agents.pegging.expert.build [FILE]`."""

import sys
from pathlib import Path

from crib_agents.pegging.expert.equilibria import SHIPPED, pack, solved, write
from crib_agents.pegging.solver import game_of
from crib_agents.pegging.tree import ALL_RANKS

if __name__ == "__main__":
    strategy = solved(ALL_RANKS, lambda gap: print(f"Exploitability: {gap:.5f}", file=sys.stderr))
    write(Path(sys.argv[1]) if sys.argv[1:] else SHIPPED, pack(game_of(ALL_RANKS), strategy))
