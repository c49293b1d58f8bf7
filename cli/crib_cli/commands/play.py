"""crib play"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crib_cli.options import EnvArgs, InferredEnv, Players, read_env_args
from crib_cli.terminal import notice, printable

if TYPE_CHECKING:
    from rich.text import Text

    from crib_agents.replays.scenes import Scene
    from crib_cli.interactive.coach import Coach
    from crib_cli.interactive.game_loop import InteractiveGame
    from crib_cli.interactive.saving import SavedGame
    from crib_cli.interactive.screen import Screen

_HELP = (
    "Type cards as 5H or 10d, or by rank alone, and places as row and column or as p0. "
    "? gives a hint. q quits, and the game is saved after every move."
)


def play(
    opponent: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Default: expert, or montecarlo with 3 or 4 players."),
    ] = None,
    partner: Annotated[
        str | None, typer.Option(metavar="SPEC", help="With 4 players. Default: the opponent.")
    ] = None,
    env: InferredEnv = None,
    env_arg: EnvArgs = None,
    players: Players = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the cards.")] = None,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="A saved game.")] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new file for the game. Default: crib-game.jsonl."),
    ] = None,
) -> None:
    """Play any of the games in the terminal."""
    from crib_cli.interactive.game_loop import InteractiveGame
    from crib_cli.interactive.saving import SavedGame, read_saved_game
    from crib_cli.interactive.screen import Quit, Screen
    from crib_env import CribError
    from crib_env.games import make_rules
    from crib_env.players.specs import infer_game

    env_args = read_env_args(env_arg, players)
    if resume is None:
        saved = SavedGame(save)
        env, env_args = infer_game(filter(None, (opponent, partner)), env, env_args)
        current = InteractiveGame.begin(make_rules(env, **env_args), seed, opponent, partner)
    else:
        record = read_saved_game(resume)
        if env not in (None, record.env) or env_args or seed is not None:
            raise CribError("a saved game has its own rules and cards; give --resume without them")
        saved = SavedGame(resume, record) if save in (None, resume) else SavedGame(save)
        current = InteractiveGame.resume(record, opponent, partner)
    saved.write(current.record)
    try:
        _play_out(Screen(), current, saved)
    except Quit:
        pass
    finally:
        file = shlex.quote(str(saved.path))
        notice(
            f"To watch the game again: crib replay {file}"
            if current.game.over
            else f"Saved. To go on: crib play --resume {file}"
        )


def _play_out(screen: "Screen", current: "InteractiveGame", saved: "SavedGame") -> None:
    from crib_cli.interactive.coach import Coach

    coach = Coach(current.game.rules)
    agents = (agent for seat, agent in enumerate(current.agents) if seat != current.seat)
    others = " and ".join(dict.fromkeys(map(printable, agents)))
    greeting = [f"Playing {f'with {others}' if others else 'alone'}. For help, type h."]
    while True:
        scenes = current.advance()
        saved.write(current.record)
        _show(screen, scenes)
        if current.game.over:
            break
        if greeting:
            screen.add([greeting.pop()])
        _take_move(screen, current, coach)
        saved.write(current.record)
    current.show_the_end()
    screen.pause("Enter for the review")
    screen.tell(["", *coach.review(current.record, current.seat)])


def _show(screen: "Screen", scenes: "list[Scene]") -> None:
    """Show the new scenes, pausing at the end of each deal, and then the present position."""
    from crib_agents.replays.scenes import by_move

    lines: list[Text] = []
    for scene in (scenes := by_move(scenes)):
        lines += scene.lines
        if scene.closing or scene is scenes[-1]:
            screen.show(scene.text(), lines)
            lines = []
        if scene.closing:
            screen.pause("Enter for the next deal")


def _take_move(screen: "Screen", current: "InteractiveGame", coach: "Coach") -> None:
    from crib_cli.interactive.prompts import question
    from crib_env import CribError
    from crib_env.notation import spell_move
    from crib_env.rendering.marks import phrase

    view = current.game.view()
    forced = view.legal_moves[0] if len(view.legal_moves) == 1 and screen.interactive else ()
    offer = phrase("Enter for ", forced) if forced else "? hint"
    prompt = phrase(question(view), " (", offer, ", q quit)")
    while True:
        answer = screen.ask(prompt) or spell_move(forced)
        try:
            if answer.lower() in ("?", "hint"):
                screen.add(coach.hint(view))
            elif answer.lower() in ("h", "help"):
                screen.add([_HELP])
            elif answer:
                return current.play(answer)
            else:
                screen.add([])
        except CribError as error:
            screen.add([f"Try again: {error}."])
