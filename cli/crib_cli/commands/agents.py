"""crib agents"""

from dataclasses import asdict

from crib_cli.options import Json
from crib_cli.terminal import console, print_json, printable


def agents(json: Json = False) -> None:
    """List the players that have names, and the games that each plays."""
    from rich.table import Table

    from crib_cli.roster import GAMES, roster

    listings = roster()
    if json:
        print_json([asdict(listing) for listing in listings])
        return
    table = Table("Name", "Plays", "Description", box=None, pad_edge=False)
    for listing in listings:
        games = "every game" if listing.games == tuple(GAMES) else "\n".join(listing.games)
        table.add_row(printable(listing.name), games or "nothing", printable(listing.description))
    screen = console()
    screen.print(table)
    screen.print(
        "\nAn agent can also be an agent file, a run folder, module:attribute or cmd:PROGRAM."
    )
