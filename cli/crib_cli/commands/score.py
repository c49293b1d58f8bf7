"""crib score"""

from typing import Annotated

import typer

from crib_cli.options import Json
from crib_cli.terminal import console, print_json


def score(
    cards: Annotated[
        list[str],
        typer.Argument(
            metavar="CARDS", help="Four cards, or five of which the last is the starter."
        ),
    ],
    starter: Annotated[str | None, typer.Option(metavar="CARD")] = None,
    crib: Annotated[bool, typer.Option("--crib", help="A flush needs all five cards.")] = False,
    pegging: Annotated[
        bool, typer.Option("--pegging", help="Score the last of the cards laid in one count.")
    ] = False,
    json: Json = False,
) -> None:
    """Count a hand, as in: crib score 5H 5D 5S JC --starter 5C"""
    from rich.text import Text

    from crib_cli.colours import styled
    from crib_cli.interactive.counting_aloud import say_hand, say_play
    from crib_cli.interactive.paging import wrap
    from crib_env import CribError, score_hand, score_play
    from crib_env.cards import parse_cards, spell
    from crib_env.rendering.marks import phrase

    given = parse_cards(cards)
    if pegging:
        if crib or starter is not None:
            raise CribError("--pegging takes the cards of one count, without --starter or --crib")
        counted, count = score_play(given), sum(card.value for card in given)
        spoken, heading = say_play(count, counted.parts), phrase(given, f", a count of {count}")
        facts: dict[str, object] = {"pile": list(map(str, given)), "count": count}
    else:
        if starter is None and len(given) == 5:
            given, starter = given[:-1], str(given[-1])
        counted = score_hand(given, starter, crib)
        starter = starter and spell(parse_cards(starter))
        spoken = say_hand(counted.parts)
        turned = phrase("the starter ", parse_cards(starter)) if starter else "no starter"
        heading = phrase("Crib " if crib else "Hand ", given, " with ", turned)
        facts = {"hand": list(map(str, given)), "starter": starter, "crib": crib}

    if json:
        parts = [{**vars(part), "cards": list(map(str, part.cards))} for part in counted.parts]
        print_json(facts | {"total": counted.total, "parts": parts, "spoken": spoken})
        return
    width = max((len(spell(part.cards)) for part in counted.parts), default=0)
    rows = [(part.kind, part.cards, part.points) for part in counted.parts]
    table = [
        phrase(f"  {kind:<11}", phrase(used, width=width), f"{points:>4}")
        for kind, used, points in [*rows, ("total", (), counted.total)]
    ]
    screen, words = console(), wrap(Text(f"{spoken.capitalize()}."), 80)
    screen.print(styled(screen, Text("\n").join([heading, *table, *words])))
