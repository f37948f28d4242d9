"""The routes."""

from __future__ import annotations

import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import httpx2
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ...errors import BusyError, InputError, LedgerError, ModelError
from .access import AccessControl, error_body, error_response
from .completion import Completion
from .conversations import Conversations, Exchange
from .request import ChatRequest, Json
from .upstream import Upstream, end_to_end, lines_of

MAX_BODY_BYTES = 256 * 2**20
RUN_HEADER = "x-rankledger-run"

_log = logging.getLogger("rankledger.serve")
_FAILURES = (LedgerError, httpx2.RequestError, HTTPException)


def create_app(
    conversations: Conversations, upstream: Upstream, token: str | None = None
) -> Starlette:
    proxy = _Proxy(conversations, upstream)
    return Starlette(
        routes=[
            Route("/v1/chat/completions", proxy.chat, methods=["POST"]),
            Route("/v1/models", proxy.pass_through),
            Route("/v1/embeddings", proxy.pass_through, methods=["POST"]),
        ],
        middleware=[Middleware(AccessControl, token)],
        exception_handlers={
            **dict.fromkeys(_FAILURES, proxy.report),
            ClientDisconnect: lambda *_: Response(status_code=499),
        },
        lifespan=proxy.lifespan,
    )


def create_server(app: Starlette) -> uvicorn.Server:
    # The access log would hold query strings, where some clients put a key.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)


class _Proxy:
    def __init__(self, conversations: Conversations, upstream: Upstream) -> None:
        self._conversations = conversations
        self._upstream = upstream

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        yield
        await self._upstream.close()

    async def pass_through(self, request: Request) -> Response:
        return _copy(await self._ask(request, await _body(request)))

    async def chat(self, request: Request) -> Response:
        chat = await run_in_threadpool(ChatRequest, await _body(request))
        exchange = await run_in_threadpool(self._conversations.prepare, chat)
        answer = await self._ask(request, _encode(chat.upstream_body(exchange.turn.messages)))
        if not answer.is_success:
            return _copy(answer)

        completion = Completion(marks=exchange.marks)
        headers = {**end_to_end(answer.headers), RUN_HEADER: exchange.harness.run}
        if _is_stream(answer):
            return StreamingResponse(self._stream(exchange, answer, completion), headers=headers)
        whole = _read(completion, answer.content)
        await self._commit(exchange, completion)
        return Response(_encode(whole), headers=headers)

    async def _ask(self, request: Request, body: bytes) -> httpx2.Response:
        """Hangs up when the client does, so that a local model stops working for nobody."""
        path = request.url.path.removeprefix("/v1/")
        outcome: httpx2.Response | Exception = ClientDisconnect()

        async def ask() -> None:
            nonlocal outcome
            try:
                response = await self._upstream.send(request.method, path, request.headers, body)
                if not (response.is_success and _is_stream(response)):
                    await response.aread()
                outcome = response
            except httpx2.RequestError as error:
                outcome = error
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ask)
            await request.receive()  # After the body, only a disconnection can come.
            tasks.cancel_scope.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _stream(
        self, exchange: Exchange, answer: httpx2.Response, completion: Completion
    ) -> AsyncIterator[bytes]:
        # A client may send its next request as soon as it sees the end, so that waits for commit.
        ending: list[bytes] = []
        try:
            async for line in lines_of(answer):
                if line.startswith(b":"):  # Keeps the client waiting during a long prefill.
                    yield line + b"\n\n"
                if not line.startswith(b"data:") or not (data := line[5:].strip()):
                    continue
                if data == b"[DONE]":
                    break
                chunk = _read(completion, data)
                if chunk.get("error"):
                    yield _event(chunk)
                    return
                only_usage = chunk.get("usage") and not chunk.get("choices")
                if only_usage and not exchange.request.wants_usage:
                    continue
                if completion.finished:
                    ending.append(_event(chunk))
                else:
                    yield b"".join([*ending, _event(chunk)])
                    ending.clear()
            else:
                if not completion.finished:
                    raise ModelError("the upstream's stream ended before the reply did")
            if last := completion.last_chunk():
                ending.append(_event(last))
            await self._commit(exchange, completion)
            yield b"".join([*ending, b"data: [DONE]\n\n"])
        except _FAILURES as error:
            yield _event(error_body(*self._explain(error)[1:]))
        finally:
            with anyio.CancelScope(shield=True):
                await answer.aclose()

    async def _commit(self, exchange: Exchange, completion: Completion) -> None:
        if completion.finished:
            await run_in_threadpool(self._conversations.commit, exchange, completion.answers())

    async def report(self, _: Request, error: Exception) -> Response:
        return error_response(*self._explain(error))

    def _explain(self, error: Exception) -> tuple[int, str, str]:
        """The status, the message and the code."""
        if isinstance(error, HTTPException):
            hint = ": memory is at POST /v1/chat/completions" * (error.status_code in (404, 405))
            return error.status_code, error.detail + hint, "invalid_request_error"
        if isinstance(error, InputError):
            return 400, str(error), "invalid_request_error"
        if isinstance(error, httpx2.RequestError):
            cause = str(error) or type(error).__name__
            error = ModelError(f"no answer from the upstream at {self._upstream.address}: {cause}")
        _log.error("%s", error)
        if isinstance(error, ModelError):
            return 502, str(error), "upstream_error"
        return 503 if isinstance(error, BusyError) else 500, str(error), "ledger_error"


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"a request may have up to {MAX_BODY_BYTES // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def _read(completion: Completion, data: bytes) -> Json:
    try:
        chunk: Json = json.loads(data)
        completion.read(chunk)
    except (ValueError, TypeError, AttributeError):
        raise ModelError(f"the upstream sent no chat completion, but {data[:100]!r}") from None
    return chunk


def _is_stream(response: httpx2.Response) -> bool:
    return "text/event-stream" in response.headers.get("content-type", "")


def _copy(response: httpx2.Response) -> Response:
    return Response(response.content, response.status_code, end_to_end(response.headers))


def _encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _event(chunk: Json) -> bytes:
    return b"data: " + _encode(chunk) + b"\n\n"
