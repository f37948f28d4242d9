"""One request on its way: what goes upstream, what to try if that fails, and what is stored."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...errors import InputError
from ...harness import MarkFilter
from ...ledger.tokens import Count
from ...models.profiles import UNKNOWN
from ...models.servers import AddedFields, is_too_long, stated_context
from ...models.usage import believable
from ...wire import chat, sse
from ...wire.protocol import Answer, Edits, Protocol, Relay, Unfiltered, Usage
from ...wire.values import Json, picked
from . import prompts
from .access import api_key_of
from .bodies import Bodies
from .clients import sender_of
from .conversations import Conversations, Step
from .limits import Limits
from .requests import Request
from .upstream import Upstream

NO_SUCH_ROUTE = (404, 405, 501)
# A server may have a protocol's route and know only a part of what the real clients send.
_NOT_UNDERSTOOD = re.compile(
    r"unsupported|not supported|must be 'function'|cannot determine type|(unknown|invalid) "
    r"(\w+ )?(type|role)",
    re.I,
)
# How chat templates refuse a history, as agents that were made for other models send it. DeepSeek
# refuses one whose client has dropped the reasoning of a call.
_HISTORY_REFUSAL = re.compile(
    r"roles must alternate|system message must (be|come)|unexpected (message )?role"
    r"|call ids? .{0,60}\b9\b|must be passed back|missing .?reasoning_content",
    re.I,
)
# Of the fields that we add, this one means the same in every protocol.
_TEMPLATE_FIELD = "chat_template_kwargs"
_ABOUT_THE_REPLY = re.compile(r"max_(\w+_)?tokens|in the completion|output tokens")
_MOST_SHRINKS = 6
# A client may name any model with any key, and one whose limits were dropped is only asked again.
_MOST_LIMITS = 256

_log = logging.getLogger("rankledger.serve")


@dataclass
class Tally:
    """What has been served so far."""

    steps: int = 0
    cuts: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """These two are of the replies for which the upstream reported both."""
    runs: dict[str, None] = field(default_factory=dict)
    """In the order of their first steps."""


class Service:
    """What all requests share. With `translates`, the upstream gets only Chat Completions."""

    def __init__(
        self,
        conversations: Conversations,
        upstream: Upstream,
        count: Count,
        *,
        window: int | None = None,
        translates: bool = False,
    ) -> None:
        self.conversations = conversations
        self.upstream = upstream
        self.tally = Tally()
        self.speaks: dict[str, bool] = {chat.WIRE: True}
        """Whether the upstream has a protocol, for each that has been tried."""
        self._translates = translates
        self._count = count
        self._window = window
        self._bodies = Bodies()
        self._limits: dict[tuple[str, str], Limits] = {}
        self._lock = threading.Lock()

    def read(self, protocol: Protocol, raw: bytes, key: str, headers: Mapping[str, str]) -> Request:
        fields, history = self._bodies.read(protocol, raw)
        return Request(protocol, raw, fields, history, sender_of(key, headers, fields))

    def translates(self, protocol: Protocol) -> bool:
        return not self.speaks.get(protocol.name, not self._translates)

    def limits(self, model: str, headers: Mapping[str, str]) -> Limits:
        """They ask the upstream with the client's key, so each key has its own."""
        name = model, api_key_of(headers)
        known = self._limits.get(name)
        if known and known.is_unheard:  # The upstream may have been down.
            self.forget_limits(model, headers)
            known = None
        if known is None:
            asked = Limits(self.upstream, headers, model, self._window, self._count)
            known = self._limits.setdefault(name, asked)
            for oldest in list(self._limits)[:-_MOST_LIMITS]:
                self._limits.pop(oldest, None)
        return known

    def forget_limits(self, model: str, headers: Mapping[str, str]) -> None:
        self._limits.pop((model, api_key_of(headers)), None)

    def count_step(self, step: Step, usage: Usage) -> None:
        with self._lock:
            self.tally.steps += 1
            self.tally.cuts += step.turn.cut
            self.tally.runs[step.run] = None
            if usage.cached is not None and believable(usage.prompt, step.turn.tokens):
                self.tally.prompt_tokens += usage.prompt or 0
                self.tally.cached_tokens += min(usage.cached, usage.prompt or 0)


class Exchange:
    """One request's attempts at the upstream. `path` and `body` are what to send next.

    Its methods may wait for the ledger or the upstream, except `relay`.
    """

    def __init__(self, service: Service, request: Request, headers: Mapping[str, str]) -> None:
        self.request = request
        self._service = service
        self._headers = headers
        self._limits = limits = service.limits(request.model, headers)
        self.translated = service.translates(request.protocol) or limits.would_lose_tools(request)
        self._shrinks = 0
        self.step = None if request.is_chore else self._prepare()
        self._write()

    def relay(self) -> Relay:
        marks = self.step and self._service.conversations.asks_for_marks(self.request)
        edits = Edits(MarkFilter if marks else Unfiltered, self._shown_usage)
        if self.translated:
            return self.request.translation.relay(edits)
        return self.request.protocol.relay(self.request.fields, edits)

    def may_translate(self, status: int | None, error: str) -> bool:
        """Whether a failure may mean that the upstream does not speak the client's protocol.

        `status` is None where it hung up, or answered in another protocol.
        """
        if self.translated or self.request.protocol is chat.PROTOCOL:
            return False
        if status is None or status in NO_SUCH_ROUTE:
            return self.request.protocol.name not in self._service.speaks
        return status in (400, 422, 500) and bool(_NOT_UNDERSTOOD.search(error))

    def translate(self) -> None:
        self.translated = True
        self._write()

    def amend(self, error: str) -> bool:
        """Changes the request to suit the upstream's refusal. False if no change would help."""
        limits, step = self._limits, self.step
        if self._added.drop_refused(self._given, error) and self._rewrite():
            return True
        if not limits.is_strict and _HISTORY_REFUSAL.search(error):
            limits.is_strict = True
            if self._rewrite():
                return True
        if step is None or not is_too_long(error) or self._shrinks == _MOST_SHRINKS:
            return False
        self._shrinks += 1
        stated = stated_context(error)
        if stated and not limits.limits_reply and _ABOUT_THE_REPLY.search(error):
            limits.limits_reply = True
            limits.after_refusal(stated, None)
        else:
            limits.after_refusal(stated, step.turn.tokens)
        try:
            self.step = self._prepare()
        except InputError:
            if self.request.instructions or self.request.has_tools or self.request.files:
                raise
            return False
        _log.warning("the upstream found a prompt too long: the window is %d", limits.window())
        return self._rewrite() or self.amend(error)

    def succeeded(self) -> None:
        protocol, speaks = self.request.protocol, self._service.speaks
        if self.translated and speaks.get(protocol.name, True):
            _log.info("/v1/%s is translated to Chat Completions", protocol.path)
        speaks[protocol.name] = not self.translated
        self._limits.is_unheard = False

    def finish(self, answers: list[Answer], usage: Usage, response_id: str | None) -> None:
        if (step := self.step) is None:
            return
        turn = step.turn
        is_new = self._service.conversations.commit(step, answers, usage, response_id)
        if is_new:
            self._service.count_step(step, usage)
        self._limits.after_reply((step.run, turn.agent), turn.counted, usage.prompt)
        _log.info(
            "run %s, step %d%s: %d prompt tokens, %s%d entries recalled",
            step.run,
            turn.step,
            "" if is_new else " again",
            self._shown_usage(usage).prompt,
            f"{usage.cached} cached, " if usage.cached else "",
            len(turn.recall.hits),
        )

    @property
    def is_chat(self) -> bool:
        return self.translated or self.request.protocol is chat.PROTOCOL

    @property
    def _added(self) -> AddedFields:
        return self._limits.added[self.request.translation.thinking if self.translated else None]

    def _rewrite(self) -> bool:
        """False if the body stays as it was."""
        before = self.body
        self._write()
        return self.body != before

    def _prepare(self) -> Step | None:
        try:
            fit = self._limits.fit(self.request)
        except InputError:
            # The user may now give the upstream a larger context, so we ask again next time.
            self._service.forget_limits(self.request.model, self._headers)
            raise
        return self._service.conversations.prepare(self.request, fit)

    def _write(self) -> None:
        request, profile = self.request, self._limits.profile
        turn = self.step.turn if self.step else None
        is_clients = turn is None or (turn.as_given and request.is_whole)
        self.path = (chat.PROTOCOL if self.translated else request.protocol).path
        self._given = request.translation.fields if self.translated else request.fields
        changes = self._changes() if turn or self.translated else {}
        defuses = self._service.conversations.defuses
        if self._limits.is_strict:
            is_clients = turn is None  # The run still has what the client dropped from our replies.
        else:
            if is_clients and not (self.translated or defuses):
                self.body = prompts.as_sent(request, changes)
                return
            if profile is UNKNOWN and (is_clients or not self.is_chat):
                # A signature may cover a call's id, so it changes only on a template's demand.
                profile = replace(profile, short_call_ids=False)
        write = prompts.in_chat if self.translated else prompts.in_own_protocol
        prompt = prompts.prompt_of(request, None if is_clients else turn, defuses=defuses)
        self.body = sse.encode({**write(request, prompt, profile), **changes})

    def _changes(self) -> Json:
        """The fields that the upstream needs, and that the client did not send so."""
        given, limits = self._given, self._limits
        fields = self._added.under(given)
        if not self.is_chat:
            fields = {**given, **picked(fields, _TEMPLATE_FIELD)}
        if self.is_chat and self.request.streams:
            # The reported usage corrects our count.
            fields["stream_options"] = {
                **(given.get("stream_options") or {}),
                "include_usage": True,
            }
        if limits.context and self.step:
            room = max(limits.context - self.step.turn.tokens, 1)
            for name in (chat.PROTOCOL if self.is_chat else self.request.protocol).reply_limits:
                if type(fields.get(name)) is int and (limits.limits_reply or name not in given):
                    fields[name] = min(fields[name], room)
        return {name: value for name, value in fields.items() if given.get(name) != value}

    def _shown_usage(self, reported: Usage) -> Usage:
        """A client compacts its history when usage nears its limit. So it gets no absurd figure."""
        if self.step is None:
            return reported
        tokens = self.step.turn.tokens
        if reported.prompt is not None and (
            reported.prompt <= tokens or believable(reported.prompt, tokens)
        ):
            return reported
        return Usage(tokens, None, reported.generated)
