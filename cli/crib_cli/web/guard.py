"""Checks each request, so that only the user's own browser can use the `crib web` server."""

import re
import secrets
from typing import Any

from flask import Flask, Response, abort, redirect, request

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(?P<port>[0-9]+))?")
"""The allowed Host headers. The port can be any, since a tunnel such as `ssh -L` changes it."""
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)


def guard(app: Flask, token: str) -> None:
    """Refuse any request that lacks the token, names another host, or comes from another site."""

    def cookie() -> str:
        host = _LOOPBACK.fullmatch(request.headers["Host"])
        # A browser shares a host's cookies among its ports, so put the port in the cookie's name.
        return f"crib-token-{host and host['port']}"

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(), token.encode())

    @app.before_request
    def check() -> Any:
        # Stop DNS rebinding, in which another site points its own host name at this machine.
        if not _LOOPBACK.fullmatch(host := request.headers.get("Host", "")):
            abort(403, "This server answers only to its own address.")
        # A page on another local port can make requests with our cookie, so check the origin.
        is_foreign = request.headers.get("Origin") not in (None, f"http://{host}")
        has_token = is_token(request.args.get("token", ""))
        if is_foreign or (request.headers.get("Sec-Fetch-Site") == "same-site" and not has_token):
            abort(403, "This server answers only to its own pages.")
        if not (has_token or is_token(request.cookies.get(cookie(), ""))):
            abort(403, "Open the address that `crib web` printed. It changes at each start.")
        if has_token and request.path == "/" and "Sec-Fetch-Mode" in request.headers:
            return redirect("/")  # Takes the token out of a browser's address bar.
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        if is_token(request.args.get("token", "")) and response.status_code != 403:
            response.set_cookie(cookie(), token, httponly=True, samesite="Lax")
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
