"""Recomputes the baselines drawn on learning curves: `python -m crib_agents.curves.build`."""

import json

from crib_agents.curves.evaluation import BASELINES, Evaluation
from crib_env import ENV_IDS
from crib_env.games import make_rules
from crib_env.storage.files import write_file

GAMES, SOLITAIRES, SEED = 30_000, 4000, 0

if __name__ == "__main__":
    figures = {}
    for rules in map(make_rules, ENV_IDS):
        games = SOLITAIRES if rules.seats == 1 else GAMES
        for opponent in [None] if rules.seats == 1 else ["heuristic", "expert"]:
            evaluation = Evaluation(rules, opponent, games, SEED)
            measured = evaluation.measure_baselines(games)
            figures[evaluation.key] = {name: round(value, 4) for name, value in measured.items()}
    content = {"format_version": 1, "games": GAMES, "solitaires": SOLITAIRES, "seed": SEED}
    write_file(BASELINES, json.dumps(content | {"figures": figures}, indent=2) + "\n")
