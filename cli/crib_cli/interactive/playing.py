"""Playing a game in the terminal: showing each position, and taking the person's moves."""

import shlex
from contextlib import suppress

from crib_agents.replays.scenes import merged
from crib_cli.interactive import coach
from crib_cli.interactive.game_loop import HUMAN, InteractiveGame
from crib_cli.interactive.prompts import question, understand
from crib_cli.screen import Quit, Screen
from crib_cli.terminal import notice
from crib_env import CribError
from crib_env.notation import spell_move
from crib_env.rendering.marks import phrase

_HELP = (
    "Type cards as 5H or 10d, or by rank alone, and places as row and column or as p0. "
    "? gives a hint. q quits, and the game is saved after every move."
)


def play_out(current: InteractiveGame) -> None:
    """Play until the game ends or the person quits, and then say where the game is saved."""
    screen, others = Screen(), [agent for agent in dict.fromkeys(current.agents) if agent != HUMAN]
    company = f"with {' and '.join(others)}" if others else "alone"
    try:
        with suppress(Quit):
            _advance(screen, current)
            if not current.game.over:
                screen.add([f"Playing {company}. For help, type h."])
            while not current.game.over:
                _take_move(screen, current)
                _advance(screen, current)
            screen.pause("Enter for the review")
            screen.tell(["", *coach.review(current.judge, current.decisions)])
    finally:
        file = shlex.quote(str(current.saved.path))
        notice(
            f"To watch the game again: crib replay {file}"
            if current.game.over
            else f"Saved. To go on: crib play --resume {file}"
        )


def _advance(screen: Screen, current: InteractiveGame) -> None:
    """Let the agents move, and show what happened, with a pause at the end of each deal."""
    current.advance()
    for scene in merged(current.scenes[current.first_new :]):
        screen.show(scene, scene.lines)
        if scene.closing:
            screen.pause("Enter for the next deal")


def _take_move(screen: Screen, current: InteractiveGame) -> None:
    view = current.game.view()
    forced = view.legal_moves[0] if len(view.legal_moves) == 1 and screen.interactive else ()
    offer = phrase("Enter for ", forced) if forced else "? hint"
    prompt = phrase(question(view), " (", offer, ", q quit)")
    while True:
        answer = screen.ask(prompt) or spell_move(forced)
        try:
            if answer.lower() in ("?", "hint"):
                screen.add([coach.hint(current.judge, view)])
            elif answer.lower() in ("h", "help"):
                screen.add([_HELP])
            elif answer:
                move = understand(view, answer)
                break
            else:
                screen.add([])
        except CribError as error:
            screen.add([f"Try again: {error}."])
    current.play(move)
