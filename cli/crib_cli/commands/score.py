"""The `crib score` command, which counts a hand, a crib or a card in pegging."""

from typing import Annotated

import typer

from crib_cli.options import Json
from crib_cli.terminal import print_json


def score(
    cards: Annotated[
        list[str],
        typer.Argument(
            metavar="CARDS",
            help="Four cards, or five of which the last is the starter. Suits may be left out.",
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
    from crib_agents.analysis.advice.suits import lowest_score
    from crib_agents.replays.counting_aloud import say_hand, say_play
    from crib_cli.screen import Screen
    from crib_env import CribError, score_play
    from crib_env.cards import parse_cards, spell
    from crib_env.rendering.marks import phrase
    from crib_env.scoring import check_hand

    given, notes = parse_cards(cards, suitless=True), list[str]()
    if pegging:
        if crib or starter is not None:
            raise CribError("--pegging takes the cards of one count, without --starter or --crib")
        counted, count = score_play(given), sum(card.value for card in given)
        spoken, heading = say_play(count, counted.parts), phrase(given, f", a count of {count}")
        facts: dict[str, object] = {"pile": given, "count": count}
    elif starter is None and len(given) == 6:
        raise CribError(
            "a hand has four cards besides the starter, not 6; "
            f"to choose a discard, run: crib advise {spell(given)}"
        )
    else:
        turned = None if starter is None else parse_cards(starter, suitless=True)
        if turned is None and len(given) == 5:
            given, turned = given[:4], given[4:]
        check_hand(given, turned)
        counted, notes = lowest_score(given, turned or (), crib)
        spoken = say_hand(counted.parts)
        cut = phrase("the starter ", turned) if turned else "no starter"
        heading = phrase("Crib " if crib else "Hand ", given, " with ", cut)
        facts = {"hand": given, "starter": turned and spell(turned), "crib": crib}

    if json:
        parts = list(map(vars, counted.parts))
        facts |= {"total": counted.total, "parts": parts, "spoken": spoken, "notes": notes}
        print_json(facts, default=str)
        return
    width = max((len(spell(part.cards)) for part in counted.parts), default=0)
    rows = [(part.kind, part.cards, part.points) for part in counted.parts]
    table = [
        phrase(f"  {kind:<11}", phrase(used, width=width), f"{points:>4}")
        for kind, used, points in [*rows, ("total", (), counted.total)]
    ]
    Screen().tell([heading, *table, f"{spoken.capitalize()}.", *notes])
