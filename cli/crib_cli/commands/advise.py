"""crib advise"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from crib_cli.options import Json
from crib_cli.startup import preload
from crib_cli.terminal import console, print_json, printable

if TYPE_CHECKING:
    from rich.text import Text

    from crib_agents.analysis.advice.positions import Position
    from crib_agents.analysis.advice.study import Option
    from crib_agents.analysis.advice.suits import Hand
    from crib_env import View

_POINTS = ("hand", "crib", "pegging", "points")


def advise(
    cards: Annotated[
        list[str],
        typer.Argument(
            metavar="CARDS",
            help="The six cards dealt, or in pegging those you hold. Suits may be left out.",
        ),
    ],
    dealer: Annotated[
        bool | None,
        typer.Option(
            "--dealer/--pone",
            "--my-crib/--their-crib",
            " /--non-dealer",
            help="Your role (pone). The dealer has the crib.",
            show_default=False,
        ),
    ] = None,
    scores: Annotated[
        str, typer.Option(metavar="YOURS-THEIRS", help="As they stand; * marks the dealer's.")
    ] = "0-0",
    target: Annotated[int, typer.Option(help="The score that wins.")] = 121,
    starter: Annotated[str, typer.Option(metavar="CARD", help="In pegging.")] = "",
    thrown: Annotated[
        list[str] | None, typer.Option(metavar="CARDS", help="In pegging: your two in the crib.")
    ] = None,
    played: Annotated[
        list[str] | None,
        typer.Option(metavar="CARDS", help="In pegging: all laid in this deal, in order."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Also show what this agent would do.")
    ] = None,
    json: Json = False,
) -> None:
    """Rank your discards, or the cards to lay, in a two-player game."""
    preload("crib_agents.analysis.advice.study")
    from crib_agents.analysis.advice.study import study
    from crib_cli.screen import styled
    from crib_env.cards import spell

    found = study(
        cards,
        dealer=dealer,
        scores=scores,
        target=target,
        starter=starter,
        thrown=thrown or (),
        played=played or (),
        agent=agent,
    )
    position, ranked, assumed = found.position, found.options, found.notes
    choices = {spell(move): chance for move, chance in found.probabilities.items()}
    if json:
        theirs = {"agent": {"spec": agent, "probabilities": choices}} if agent else {}
        print_json(_as_json(position, ranked) | {"notes": assumed} | theirs)
        return
    if agent is not None:
        likely = (f"{move} ({chance:.0%})" for move, chance in choices.items() if chance >= 0.005)
        verb = "would play" if len(choices) == 1 else "has the probabilities"
        assumed.append(f"\n{printable(agent)} {verb} {', '.join(likely)}.")
    screen = console()
    screen.print(
        styled(screen, _as_text(position, ranked).append("".join(f"\n{note}" for note in assumed)))
    )


def _as_json(position: "Position", options: "list[Option]") -> dict[str, Any]:
    view = position.view
    return {
        "phase": view.phase,
        "role": _role(view),
        "scores": view.scores,
        "target": view.target,
        "hand": list(map(str, _as_given(position, view.hand))),
        "count": view.count,
        "advice": [
            {"move": list(map(str, option.move))}
            | {name: getattr(option.advice, name) for name in (*_POINTS, "win")}
            | {"least": option.least, "greatest": option.greatest}
            for option in options
        ],
    }


def _role(view: "View") -> str:
    return "dealer" if view.dealer == view.seat else "pone"


def _as_given(position: "Position", cards: "Hand") -> "Hand":
    return tuple(position.as_given[card] for card in cards)


def _as_text(position: "Position", options: "list[Option]") -> "Text":
    from crib_env.rendering.marks import phrase

    view = position.view
    hand, pile = _as_given(position, view.hand), _as_given(position, view.pile)
    text = phrase(f"As {_role(view)} at {view.scores[0]}-{view.scores[1]}, holding ", hand)
    if view.starter is not None:
        text += phrase(", on ", pile, f" ({view.count})") if pile else ", to lead"
        text += f"\n\nLay{'Pegging':>9}{'Win':>9}"
        for option in options:
            values = f"{option.advice.pegging:>z9.2f}{option.advice.win:>9.1%}"
            text += phrase("\n", phrase(option.move, width=3), values)
        return text
    text += f"\n\n{'Throw':<8}{'Keep':<12}{'Hand':>9}{'Min':>5}{'Max':>5}"
    text += "".join(f"{name.capitalize():>9}" for name in (*_POINTS[1:], "win"))
    for option in options:
        mean, *others = (f"{getattr(option.advice, name):>z9.2f}" for name in _POINTS)
        text += phrase("\n", phrase(option.move, width=8), phrase(option.kept, width=12), mean)
        text += f"{option.least:>5}{option.greatest:>5}{''.join(others)}{option.advice.win:>9.1%}"
    return text
