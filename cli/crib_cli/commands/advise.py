"""crib advise"""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crib_cli.options import Json
from crib_cli.terminal import console, print_json

if TYPE_CHECKING:
    from rich.text import Text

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
    from crib_cli.colours import styled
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
    screen.print(styled(screen, _as_text(view, advice)))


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


def _as_text(view: "View", advice: list[Any]) -> "Text":
    from crib_env.rendering.marks import phrase

    discarding = view.starter is None
    text = phrase(f"As {_role(view)} at {view.scores[0]}-{view.scores[1]}, holding ", view.hand)
    if not discarding:
        text += phrase(", on ", view.pile, f" ({view.count})") if view.pile else ", to lead"
    columns = _POINTS if discarding else ("pegging",)
    text += "\n\n" + (f"{'Throw':<8}{'Keep':<12}" if discarding else "Lay")
    text += "".join(f"{name.capitalize():>9}" for name in (*columns, "win"))
    for option in advice:
        kept = phrase(tuple(card for card in view.hand if card not in option.move), width=12)
        move = phrase(phrase(option.move, width=8), kept) if discarding else option.move
        points = "".join(f"{getattr(option, name):>z9.2f}" for name in columns)
        text += phrase("\n", phrase(move, width=3), f"{points}{option.win:>9.1%}")
    return text
