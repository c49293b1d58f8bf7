"""crib score"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import Json
from crib_cli.terminal import console, print_json

if TYPE_CHECKING:
    from crib_agents.analysis.advice.suits import Hand
    from crib_env import Score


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
    from rich.text import Text

    from crib_agents.replays.counting_aloud import say_hand, say_play
    from crib_cli.screen import styled, wrap
    from crib_env import CribError, score_play
    from crib_env.cards import parse_cards, spell
    from crib_env.rendering.marks import phrase

    given, notes = parse_cards(cards, suitless=True), list[str]()
    if pegging:
        if crib or starter is not None:
            raise CribError("--pegging takes the cards of one count, without --starter or --crib")
        counted, count = score_play(given), sum(card.value for card in given)
        spoken, heading = say_play(count, counted.parts), phrase(given, f", a count of {count}")
        facts: dict[str, object] = {"pile": list(map(str, given)), "count": count}
    else:
        given, turned = _hand_and_starter(given, starter)
        counted, notes = _count(given, turned, crib)
        spoken = say_hand(counted.parts)
        cut = phrase("the starter ", turned) if turned else "no starter"
        heading = phrase("Crib " if crib else "Hand ", given, " with ", cut)
        facts = {"hand": list(map(str, given)), "starter": spell(turned) or None, "crib": crib}

    if json:
        parts = [{**vars(part), "cards": list(map(str, part.cards))} for part in counted.parts]
        facts |= {"total": counted.total, "parts": parts, "spoken": spoken, "notes": notes}
        print_json(facts)
        return
    width = max((len(spell(part.cards)) for part in counted.parts), default=0)
    rows = [(part.kind, part.cards, part.points) for part in counted.parts]
    table = [
        phrase(f"  {kind:<11}", phrase(used, width=width), f"{points:>4}")
        for kind, used, points in [*rows, ("total", (), counted.total)]
    ]
    words = [row for line in (f"{spoken.capitalize()}.", *notes) for row in wrap(Text(line), 80)]
    screen = console()
    screen.print(styled(screen, Text("\n").join([heading, *table, *words])))


def _hand_and_starter(given: "Hand", starter: str | None) -> "tuple[Hand, Hand]":
    from crib_env import CribError
    from crib_env.cards import parse_cards, spell
    from crib_env.scoring import check_hand

    if starter is None and len(given) == 5:
        return given[:4], given[4:]
    if starter is None and len(given) == 6:
        raise CribError(
            "a hand has four cards besides the starter, not 6; "
            f"to choose a discard, run: crib advise {spell(given)}"
        )
    turned = None if starter is None else parse_cards(starter, suitless=True)
    check_hand(given, turned)
    return given, turned or ()


def _count(hand: "Hand", starter: "Hand", crib: bool) -> "tuple[Score, list[str]]":
    """Return the cards' lowest possible score, and notes on what missing suits could add."""
    from crib_agents.analysis.advice.suits import has_nobs, is_flush, scoring_least, suitings
    from crib_env import Score, score_hand

    (held,), turned = scoring_least([hand], starter)
    as_given = dict(zip(held + turned, hand + starter, strict=True))
    parts = score_hand(held, turned or None, crib).parts
    counted = Score(
        tuple(replace(part, cards=tuple(as_given[card] for card in part.cards)) for part in parts)
    )
    if held + turned == hand + starter:
        return counted, []

    ways, notes = list(suitings(hand + starter)), []

    def flush_points(cards: "Hand") -> int:
        if not is_flush(cards[:4]):
            return 0
        found = score_hand(cards[:4], cards[4:] or None, crib).parts
        return sum(part.points for part in found if part.kind == "flush")

    flushes = sorted(set(map(flush_points, ways)) - {0})
    if not is_flush(held):
        gain = f"; one would add {' or '.join(map(str, flushes))}" if flushes else ""
        notes.append(f"Without suits, no flush is assumed{gain}.")
    elif gained := max(flushes, default=0) - flush_points(held + turned):
        notes.append(f"A starter of the same suit would add {gained} for the flush.")
    if not has_nobs(held, turned) and any(has_nobs(way[:4], way[4:]) for way in ways):
        notes.append("A jack of the starter's suit would add 1 for his nobs.")
    return counted, notes
