"""The command `crib serve`, which plays an agent over standard input and output."""

import os
import sys
from typing import Annotated

import typer

from crib_cli.startup import preload


def serve(spec: Annotated[str, typer.Argument(help="Any agent, such as bot:Bot.")]) -> None:
    """Run an agent as a separate program that plays over stdin and stdout.

    In other commands, name it as "cmd:crib serve SPEC". What the agent prints goes to stderr.
    """
    # Keep private copies of stdin and stdout for the protocol, then redirect the originals, so that
    # not even the agent's C code or child processes can corrupt the messages.
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        preload("crib_agents.players.serving")
        from crib_agents.players.serving import answers

        if requests.isatty():
            print(f'Waiting for requests. A tournament sends them to "cmd:crib serve {spec}".')
        for answer in answers(spec, requests):
            replies.write(f"{answer}\n".encode())
            replies.flush()
