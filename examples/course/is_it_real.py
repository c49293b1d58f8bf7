"""Step 5: is a gain real? First run table.py and ten_lines.py, each with SEED = 0, 1 and 2."""

import crib_agents

NEW, OLD = "runs/table", "runs/ten_lines"
GAMES = 10_000

# A folder of seeds plays as a group, whose interval holds the luck of training and of the deals.
print(crib_agents.tournament({"new": NEW, "old": OLD, "expert": "expert"}, games=GAMES))

for folder in (NEW, OLD):
    agent = f"{folder}/seed-0"
    print(agent)
    # Each choice is set against the expert's values, so the luck of the cards is no part of it.
    for loss in crib_agents.analyse(agent, deals=GAMES // 5, exploit=False).losses:
        print(f"  {loss.phase} as the {loss.role} loses {loss.mean:.3f} points a choice")
    # A player is built against this one agent. The less that wins, the sounder the agent is.
    exploited = crib_agents.exploit(agent, games=GAMES, exact=False)
    low, high = exploited.interval
    print(f"  its exploiter wins {exploited.win_rate:.1%} ({low:.1%} to {high:.1%})")
