"""The command `crib export`, which converts a Stable-Baselines3 model to an agent file."""

from pathlib import Path
from typing import Annotated

import typer

from crib_cli.options import EnvArgs, Players, read_env_args
from crib_cli.terminal import printable


def export(
    model: Annotated[Path, typer.Argument(help="A .zip from model.save().")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, the model's name.safetensors.")
    ] = None,
    vec_normalize: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From VecNormalize.save(), if the model needs it."),
    ] = None,
    env: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The game, if the model does not remember it."),
    ] = None,
    env_arg: EnvArgs = None,
    players: Players = None,
    ignore_wrappers: Annotated[
        bool,
        typer.Option("--ignore-wrappers", help="No wrapper changed its observations or actions."),
    ] = False,
) -> None:
    """Turn a Stable-Baselines3 model into an agent file, which plays without torch.

    Opening a model or a VecNormalize file can run code, so give only files that you trust.
    """
    from crib_env.checks import CribError
    from crib_training.sb3.export import convert
    from crib_training.sb3.models import saved_model

    if not model.exists() and not model.suffix:  # model.save("name") writes name.zip.
        model = model.with_name(f"{model.name}.zip")
    options = {"ignore_wrappers": ignore_wrappers} | read_env_args(env_arg, players)
    agent = convert(saved_model(model, env, vec_normalize, **options))
    out = out or model.with_suffix(".safetensors")
    if out.exists():
        raise CribError(f"{out} already exists; choose another --out")
    agent.save(out)
    print(printable(str(out)))
