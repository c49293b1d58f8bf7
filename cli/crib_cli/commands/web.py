"""The command `crib web`, which starts the local server for play in a browser."""

from pathlib import Path
from typing import Annotated

import typer

from crib_cli.terminal import notice


def web(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SPEC", help="Players to offer, beside the built-in ones and runs/."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8121,
    games: Annotated[
        Path, typer.Option(metavar="DIR", help="Where games are saved, after every move.")
    ] = Path("crib-games"),
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in a browser.")
    ] = True,
) -> None:
    """Play, watch agents and study positions in a browser, on this machine only."""
    import logging
    import secrets
    import threading
    import webbrowser

    from crib_env.checks import CribError, require

    require("flask", extra="web")
    require("waitress", extra="web")
    import waitress

    from crib_cli.roster import Offer
    from crib_cli.web.routes import MAX_REQUEST, create_app
    from crib_cli.web.shelf import Shelf

    token = secrets.token_urlsafe(32)
    app = create_app(Shelf(games, Offer(specs or [])), token)
    # A single thread handles requests in turn, so a double click cannot make a move twice.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Do not warn of queued requests.
    try:
        server = waitress.create_server(
            app, host="127.0.0.1", port=port, threads=1, max_request_body_size=2 * MAX_REQUEST
        )
    except OSError as error:
        raise CribError(f"cannot listen on port {port}: {error.strerror}; try --port 0") from error
    print(url := f"http://127.0.0.1:{server.effective_port}/?token={token}", flush=True)
    notice(f"Games are saved in {games}. Ctrl-C stops the server.")
    if open_browser:
        # Use a thread, since with some browsers `open` blocks until the browser is closed.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.run()
