"""The command `crib agents`, which lists the agents that can be loaded by name."""

from crib_cli.options import Json
from crib_cli.terminal import console, print_json, printable


def agents(json: Json = False) -> None:
    """List the agents available by name, and the games that each plays."""
    from rich.table import Table

    from crib_cli.roster import GAMES, roster

    if json:
        print_json(list(roster()))
        return
    table = Table("Name", "Plays", "Description", box=None, pad_edge=False)
    for agent in roster():
        games = "every game" if agent["games"] == list(GAMES) else "\n".join(agent["games"])
        table.add_row(printable(agent["name"]), games or "nothing", printable(agent["description"]))
    others = "An agent can also be an agent file, a run folder, module:attribute or cmd:PROGRAM."
    console().print(table, f"\n{others}")
