"""The model server behind this one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping

import httpx2

from ...errors import InputError
from .access import is_loopback

# These describe one connection or one encoding of the body, so they do not pass through.
_PER_CONNECTION = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "date",
    "expect",
    "host",
    "keep-alive",
    "server",
    "te",
    "transfer-encoding",
    "upgrade",
}


class Upstream:
    """With `api_key` None, a client's own key is passed on. With "", none is."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        self._url = _base_url(url)
        self._api_key = api_key
        self.address = str(self._url.copy_with(userinfo=b"", query=None)).rstrip("/")
        """Without credentials, for messages."""
        self._client = httpx2.AsyncClient(
            # A long prefill is silent for minutes. The client decides how long to wait.
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            # A proxy from the environment could not reach this machine's own server.
            trust_env=not is_loopback(self._url.host),
        )

    async def send(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> httpx2.Response:
        """The response, with its body still to be read."""
        passed = end_to_end(headers)
        if body:
            passed["content-type"] = "application/json"
        if self._api_key is not None:
            passed.pop("authorization", None)
        if self._api_key:
            passed["authorization"] = f"Bearer {self._api_key}"
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")
        encoded = httpx2.Headers(passed, encoding="latin-1")
        request = self._client.build_request(method, url, headers=encoded, content=body)
        return await self._client.send(request, stream=True)

    async def close(self) -> None:
        await self._client.aclose()


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _PER_CONNECTION}


async def lines_of(response: httpx2.Response) -> AsyncIterator[bytes]:
    """httpx's own reader also breaks lines at U+2028, which a reply may contain."""
    rest = b""
    async for piece in response.aiter_bytes():
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            yield line.rstrip(b"\r")
    yield rest


def _base_url(text: str) -> httpx2.URL:
    refusal = InputError("the upstream must be a URL such as http://127.0.0.1:8080/v1")
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        raise refusal from None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise refusal
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")
