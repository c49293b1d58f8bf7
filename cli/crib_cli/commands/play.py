"""The command `crib play`, which starts or resumes a game in the terminal."""

from pathlib import Path
from typing import Annotated

import typer

from crib_cli.options import EnvArgs, InferredEnv, Players, read_env_args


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
    from crib_cli.interactive.game_loop import InteractiveGame, new_record, with_agents
    from crib_cli.interactive.playing import play_out
    from crib_cli.interactive.saving import SavedGame, read_saved_game
    from crib_env import CribError
    from crib_env.games import make_rules
    from crib_env.players.specs import infer_game

    env_args = read_env_args(env_arg, players)
    if resume is None:
        saved = SavedGame(save)
        env, env_args = infer_game(filter(None, (opponent, partner)), env, env_args)
        record = new_record(make_rules(env, **env_args), seed, opponent, partner)
    else:
        record = read_saved_game(resume)
        if env not in (None, record.env) or env_args or seed is not None:
            raise CribError("a saved game has its own rules and cards; give --resume without them")
        saved = SavedGame(resume, record) if save in (None, resume) else SavedGame(save)
        record = with_agents(record, opponent, partner)
    play_out(InteractiveGame(record, saved))
