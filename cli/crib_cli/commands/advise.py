"""crib advise"""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crib_cli.colours import dress
from crib_cli.options import Json
from crib_cli.terminal import console, print_json

if TYPE_CHECKING:
    from crib_env import View

_POINTS = ("hand", "crib", "pegging", "points")


def advise(
    cards: Annotated[
        list[str],
        typer.Argument(metavar="CARDS", help="The six cards dealt, or in pegging those you hold."),
    ],
    dealer: Annotated[
        bool, typer.Option("--dealer/--pone", help="Your role. The dealer has the crib.")
    ] = False,
    scores: Annotated[str, typer.Option(metavar="YOURS-THEIRS", help="As they stand.")] = "0-0",
    target: Annotated[int, typer.Option(help="The score that wins.")] = 121,
    starter: Annotated[str, typer.Option(metavar="CARD", help="In pegging.")] = "",
    thrown: Annotated[
        list[str] | None, typer.Option(metavar="CARDS", help="In pegging: your two in the crib.")
    ] = None,
    played: Annotated[
        list[str] | None,
        typer.Option(metavar="CARDS", help="In pegging: all laid in this deal, in order."),
    ] = None,
    json: Json = False,
) -> None:
    """Rank your discards, or the cards to lay, in a two-player game."""
    from crib_agents import load
    from crib_cli.positions import position

    view = position(
        cards,
        dealer=dealer,
        scores=_read_scores(scores),
        target=target,
        starter=starter,
        thrown=thrown or (),
        played=played or (),
    )
    advice = load("expert", view.env, **view.env_args).advise(view)
    if json:
        print_json(_as_json(view, advice))
        return
    screen = console()
    screen.print(dress(screen, "\n".join([_heading(view), "", *_table(view, advice)])))


def _read_scores(text: str) -> tuple[int, int]:
    from crib_env.checks import CribError, brief

    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–—,:/ ]|to)\s*(\d{1,9})\s*", text)):
        raise CribError(f"--scores takes yours and then theirs, as in 90-85, not {brief(text)}")
    return int(match[1]), int(match[2])


def _as_json(view: "View", advice: list[Any]) -> dict[str, Any]:
    return {
        "phase": view.phase,
        "role": _role(view),
        "scores": view.scores,
        "target": view.target,
        "hand": list(map(str, view.hand)),
        "count": view.count,
        "advice": [
            {"move": list(map(str, option.move))}
            | {name: getattr(option, name) for name in (*_POINTS, "win")}
            for option in advice
        ],
    }


def _role(view: "View") -> str:
    return "dealer" if view.dealer == view.seat else "pone"


def _heading(view: "View") -> str:
    from crib_env.cards import spell

    heading = f"As {_role(view)} at {view.scores[0]}-{view.scores[1]}, holding {spell(view.hand)}"
    if view.starter is None:
        return heading
    return f"{heading}, " + (f"on {spell(view.pile)} ({view.count})" if view.pile else "to lead")


def _table(view: "View", advice: list[Any]) -> list[str]:
    from crib_env.cards import spell

    discarding = view.starter is None
    columns = _POINTS if discarding else ("pegging",)
    first = f"{'Throw':<8}{'Keep':<12}" if discarding else "Lay"
    lines = [first + "".join(f"{name.capitalize():>9}" for name in (*columns, "win"))]
    for option in advice:
        kept = spell(card for card in view.hand if card not in option.move)
        move = f"{spell(option.move):<8}{kept:<12}" if discarding else f"{spell(option.move):<3}"
        points = "".join(f"{getattr(option, name):>z9.2f}" for name in columns)
        lines.append(f"{move}{points}{option.win:>9.1%}")
    return lines
