"""Fuzzes the three protocols with atheris: python fuzz/wire.py -max_total_time=60

Any body is refused with an InputError, or else can be written in every protocol and read again.
Any stream of events is refused so too, or else gives a reply.
"""

import json
import sys
from contextlib import suppress
from typing import Any

import atheris

with atheris.instrument_imports(include=["rankledger.wire", "rankledger.integrations.server"]):
    from rankledger.errors import InputError
    from rankledger.harness import MarkFilter
    from rankledger.integrations.server import prompts
    from rankledger.integrations.server.bodies import Bodies
    from rankledger.integrations.server.clients import sender_of
    from rankledger.integrations.server.requests import Request
    from rankledger.models.profiles import UNKNOWN
    from rankledger.wire import anthropic, chat, responses, sse
    from rankledger.wire.protocol import Edits, Protocol

PICTURE = "data:image/png;base64,AAAA"
CALL = {"index": 0, "id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
FUNCTION = {"type": "function", "name": "f", "parameters": {}}
# Random bytes seldom spell a request, so the fuzzer damages these.
BODIES = {
    "chat": {
        "messages": [
            {"role": "system", "content": [{"type": "text", "text": "s", "cache_control": {}}]},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": PICTURE}}]},
            {"role": "assistant", "content": None, "reasoning": "r", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "a", "content": "t"},
        ],
        "response_format": {"type": "text"},
    },
    "responses": {
        "instructions": "s",
        "input": [
            {"role": "user", "content": [{"type": "input_image", "image_url": PICTURE}]},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "r"}]},
            {"role": "assistant", "content": [{"type": "output_text", "text": "x"}]},
            {"type": "custom_tool_call", "call_id": "a", "name": "f", "input": "i"},
            {"type": "shell_call", "call_id": "b", "action": {}},
            {"type": "custom_tool_call_output", "call_id": "a", "output": "t"},
            {"type": "shell_call_output", "call_id": "b", "output": [{}]},
            {"type": "item_reference", "id": "c"},
        ],
        "tools": [
            {"type": "namespace", "name": "n", "tools": [FUNCTION]},
            {"type": "custom", "name": "f"},
        ],
        "tool_choice": FUNCTION,
        "text": {"format": {"type": "json_schema", "schema": {}}},
    },
    "messages": {
        "system": [{"type": "text", "text": "s"}],
        "messages": [
            {"role": "user", "content": "u"},
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "r", "signature": ""}],
            },
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "a", "content": []}],
            },
        ],
        "tools": [{"name": "f", "input_schema": {}}],
        "tool_choice": {"type": "tool", "name": "f"},
        "metadata": {"user_id": '{"session_id": "s"}'},
    },
}
CHUNKS = [
    {"choices": [{"index": 0, "delta": {"reasoning": "r", "content": "x\nFINDING: y"}}]},
    {"choices": [{"delta": {"content": [{"type": "thinking", "thinking": [{"text": "r"}]}]}}]},
    {"choices": [{"delta": {"tool_calls": [CALL]}, "finish_reason": "tool_calls"}]},
    {"choices": [], "usage": {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 1}}},
]
VALUES = [None, True, -1, 0, 2, 1.5, "", "\ud800\0", [], [None], [{}], {}]
VALUES += ["user", "assistant", "text"]


def holders(value: Any) -> list[Any]:
    if not isinstance(value, dict | list) or not value:
        return []
    inner = value.values() if isinstance(value, dict) else value
    return [value, *(holder for item in inner for holder in holders(item))]


def damaged(value: Any, choices: Any) -> Any:
    """A copy with a few values dropped, replaced, or taken from elsewhere in it."""
    value = json.loads(json.dumps(value))
    for _ in range(choices.ConsumeIntInRange(0, 3)):
        if not (found := holders(value)):
            break
        holder = choices.PickValueInList(found)
        name = choices.PickValueInList(
            list(holder if isinstance(holder, dict) else range(len(holder)))
        )
        if choices.ConsumeIntInRange(0, 3):
            holder[name] = json.loads(json.dumps(choices.PickValueInList([*VALUES, *found])))
        else:
            del holder[name]
    return value


def check_request(protocol: Protocol, raw: bytes) -> None:
    try:
        fields, history = Bodies().read(protocol, raw)
        request = Request(protocol, raw, fields, history, sender_of("", {}, fields))
    except InputError:
        return
    assert request.key
    prompt = prompts.prompt_of(request, None, defuses=True)
    assert chat.PROTOCOL.read_history(prompts.in_chat(request, prompt, UNKNOWN)["messages"], 0)
    body = prompts.in_own_protocol(request, prompt, UNKNOWN)
    protocol.read_history(json.loads(sse.encode(body))[protocol.history_field], 0)


def relay_all(relay: Any, events: list[Any]) -> list[Any]:
    told = []
    with suppress(InputError):
        for event in events:
            told += map(sse.encode, relay.event(event) if isinstance(event, dict) else ())
        told += map(sse.encode, relay.close())
        assert not relay.finished or relay.answers()
    return list(map(json.loads, told))


def check(data: bytes) -> None:
    choices = atheris.FuzzedDataProvider(data)
    protocol = choices.PickValueInList([chat.PROTOCOL, responses.PROTOCOL, anthropic.PROTOCOL])
    body = BODIES[protocol.name]
    check_request(protocol, sse.encode(damaged(body, choices)))
    events = relay_all(protocol.translate(body).relay(Edits()), damaged(CHUNKS, choices))
    relay_all(protocol.relay(body, Edits(MarkFilter)), damaged(events, choices))
    check_request(protocol, choices.ConsumeBytes(256))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
