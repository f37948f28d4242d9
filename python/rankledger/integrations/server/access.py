"""Who may use the server: this machine's programs, or whoever has the token. Never a web page."""

from __future__ import annotations

import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ...errors import InputError

TOKEN_VARIABLE = "RANKLEDGER_TOKEN"


def error_body(message: str, code: str) -> dict[str, object]:
    """An error in the form that OpenAI clients show."""
    return {"error": {"message": f"rankledger: {message}", "type": code, "code": code}}


def error_response(status: int, message: str, code: str) -> JSONResponse:
    return JSONResponse(error_body(message, code), status)


def is_loopback(host: str) -> bool:
    """Resolves no name, because whoever owns one chooses where it points."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_listening_address(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise InputError(
            f"listening on {host!r} would open the ledger to other machines: "
            f"set {TOKEN_VARIABLE} to a secret, which clients then send as their API key"
        )


class AccessControl:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        # Browsers set these, and a page can neither remove nor forge them.
        if "origin" in headers or "sec-fetch-site" in headers:
            return error_response(403, "requests from web pages are refused", "forbidden")
        if self._token:
            given = headers.get("authorization", "").partition(" ")[2]
            if not hmac.compare_digest(given.encode("latin-1"), self._token.encode()):
                return error_response(401, f"the API key must be {TOKEN_VARIABLE}", "invalid_key")
        elif not _names_loopback(headers.get("host", "")):
            # A page can point its own domain at 127.0.0.1, but the domain then shows up here.
            return error_response(403, "address the server as 127.0.0.1 or localhost", "forbidden")
        return None


def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    return False
