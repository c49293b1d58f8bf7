"""Spells a score the way players say it: "fifteen two, fifteen four, and a pair is six"."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from crib_env.scoring import Part

_SMALL = (
    *("nothing", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_OF_A_KIND = {2: "a pair", 6: "a pair royal", 12: "a double pair royal"}
"""What players call two, three and four cards of one rank, by the points that they score."""


def say_number(number: int) -> str:
    """Spell a number from 0 to 39, which covers every count and hand."""
    if number < len(_SMALL):
        return _SMALL[number]
    tens = "twenty" if number < 30 else "thirty"
    return f"{tens}-{_SMALL[number % 10]}" if number % 10 else tens


def say_hand(parts: Sequence[Part]) -> str:
    return _say([], parts) if parts else "nothing"


def say_play(count: int, parts: Sequence[Part]) -> str:
    """Return what a player says on laying a card that brings the count to `count`."""
    return _say([] if count in (15, 31) else [say_number(count)], parts)


def _say(calls: list[str], parts: Sequence[Part]) -> str:
    total = 0
    for part in parts:
        if part.kind in ("fifteen", "thirty-one"):
            total += part.points
            calls.append(f"{part.kind}{' for' * (part.kind != 'fifteen')} {say_number(total)}")
    combinations = list(_combinations(parts))
    for at, (name, points) in enumerate(combinations, 1):
        total += points
        last = "and " if calls and at == len(combinations) else ""
        verb = "is" if name.startswith(("a ", "his ")) else "are"
        calls.append(f"{last}{name} {verb} {say_number(total)}")
    return ", ".join(calls)


def _combinations(parts: Sequence[Part]) -> Iterator[tuple[str, int]]:
    """Yield a hand's pairs, runs, flush and nobs as spoken, such as ("two runs of three", 6)."""
    pairs = groupby((part for part in parts if part.kind == "pair"), lambda p: p.cards[0].rank)
    by_rank = [sum(pair.points for pair in of_rank) for _, of_rank in pairs]
    if by_rank == [2, 2]:
        yield "two pairs", 4
    else:
        yield from ((_OF_A_KIND[points], points) for points in by_rank)
    if runs := [part.points for part in parts if part.kind == "run"]:
        how_many = "a run" if len(runs) == 1 else f"{say_number(len(runs))} runs"
        yield f"{how_many} of {say_number(runs[0])}", sum(runs)
    names = {"flush": "a flush", "nobs": "his nobs"}
    yield from ((names[part.kind], part.points) for part in parts if part.kind in names)
