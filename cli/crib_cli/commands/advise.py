"""The `crib advise` command, which ranks the moves of a position that a person types."""

from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import Json
from crib_cli.startup import preload
from crib_cli.terminal import console, print_json, printable

if TYPE_CHECKING:
    from rich.text import Text

    from crib_agents.analysis.advice.positions import Position
    from crib_agents.analysis.advice.study import Option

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
    from crib_agents.analysis.advice.positions import read_position
    from crib_agents.analysis.advice.study import options_at, probabilities_at
    from crib_cli.screen import styled
    from crib_env.cards import spell

    hand, crib, laid = (" ".join(words or ()) for words in (cards, thrown, played))
    position = read_position(
        hand, dealer=dealer, scores=scores, target=target, starter=starter, thrown=crib, played=laid
    )
    probabilities = {} if agent is None else probabilities_at(position, agent)
    choices = {spell(move): chance for move, chance in probabilities.items()}
    view, options, notes = position.view, options_at(position), position.notes
    role = "dealer" if view.dealer == view.seat else "pone"
    if json:
        keys = ("move", *_POINTS, "win", "least", "greatest")
        advice = [{key: getattr(option, key) for key in keys} for option in options]
        facts = {"phase": view.phase, "role": role, "scores": view.scores, "target": view.target}
        facts |= {"hand": position.given(view.hand), "count": view.count}
        theirs = {"agent": {"spec": agent, "probabilities": choices}} if agent else {}
        print_json(facts | {"advice": advice, "notes": notes} | theirs, default=str)
        return
    if agent is not None:
        likely = (f"{move} ({chance:.0%})" for move, chance in choices.items() if chance >= 0.005)
        verb = "would play" if len(choices) == 1 else "has the probabilities"
        notes.append(f"\n{printable(agent)} {verb} {', '.join(likely)}.")
    screen, text = console(), _as_text(position, role, options)
    screen.print(styled(screen, text.append("".join(f"\n{note}" for note in notes))))


def _as_text(position: "Position", role: str, options: "list[Option]") -> "Text":
    from crib_env.rendering.marks import phrase

    view = position.view
    hand, pile = position.given(view.hand), position.given(view.pile)
    text = phrase(f"As {role} at {view.scores[0]}-{view.scores[1]}, holding ", hand)
    if view.starter is not None:
        text += phrase(", on ", pile, f" ({view.count})") if pile else ", to lead"
        text += f"\n\nLay{'Pegging':>9}{'Win':>9}"
        for option in options:
            values = f"{option.pegging:>z9.2f}{option.win:>9.1%}"
            text += phrase("\n", phrase(option.move, width=3), values)
        return text
    text += f"\n\n{'Throw':<8}{'Keep':<12}{'Hand':>9}{'Min':>5}{'Max':>5}"
    text += "".join(f"{name.capitalize():>9}" for name in (*_POINTS[1:], "win"))
    for option in options:
        mean, *others = (f"{getattr(option, name):>z9.2f}" for name in _POINTS)
        text += phrase("\n", phrase(option.move, width=8), phrase(option.kept, width=12), mean)
        text += f"{option.least:>5}{option.greatest:>5}{''.join(others)}{option.win:>9.1%}"
    return text
