"""Turns a message into the texts that the planner chooses lines from. No tool is known by name."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_letters, digits
from typing import Any

from .. import injected
from ..ledger.planning import Voice
from ..messages import Call, Message
from ..remembering import plain_arguments
from ..runs import Item

# A longer argument is a text of its own, such as a patch, and not part of the call's line.
_LONGEST_INLINE = 240
_LONGEST_HEADING = 36
_MOST_FILES = 4
# A call that carries this many lines is taken to write them.
_LINES_OF_A_WRITE = 4
# People seldom type so many lines. If most user messages have them, a program sends them.
_LINES_OF_AN_OUTPUT = 8

_IN_A_PATH = f"{ascii_letters}{digits}_./@-"
_FILE = re.compile(r"(?<![\w.-])(/?)(\.?\w[\w.-]{0,80}\.[A-Za-z]\w{0,4})(?![\w(/-]|\.\w)")
_FOLDERS = re.compile(r"(?<![\w.:/@-])/?(?:[\w.@-]{1,80}/){2,}(?=[\w.@-])")
_CHANGE_OF_FOLDER = re.compile(r"\bcd \S+ && ")
# How agents without structured calls write one: in a fence, in a tag, or as a name and JSON.
_FENCED_CALL = re.compile(r"```[\w-]*\n")
_NAMED_CALL = re.compile(r"^(?:Action:\s|(?=\w+: ?\{|[a-z]+_\w+[:(]))", re.M)
_TAGGED_CALL = re.compile(r"^<\w+[>=\s]", re.M)


@dataclass(frozen=True, slots=True)
class Page:
    voice: Voice
    text: str
    heading: str
    """Names the call that it belongs to, in a few tokens."""
    files: tuple[str, ...] = ()
    """The files that the call names, without their folders."""
    call: int = 0
    """Which of its reply's calls it belongs to."""
    label: str = ""
    """The name of the argument that it is."""
    answers: str = ""
    """For an output, its call in full."""
    path: str = ""
    """Of its file as the call wrote it, if it names just one."""


def pages_of(message: Message, reply: Message | None) -> list[Page]:
    """`reply` is the agent's latest message before this one. The message's own text comes first."""
    if message.role == "assistant":
        return _pages_of_reply(message)
    text = message.text
    if result := message.result:
        calls = enumerate(reply.calls if reply else ())
        for index, call in calls:
            if call.id == result.call_id:
                line = _pages_of_call(call, index)[0]
                return [replace(line, voice=Voice.OUTPUT, text=text, answers=line.text)]
    elif reply and not reply.calls and (code := written_call(reply.text)):
        files = _files(code)
        heading, path = _heading(code, files), _path(code, files)
        return [Page(Voice.OUTPUT, text, heading, files, answers=code, path=path)]
    if message.role == "tool" or injected.is_tool_output(text):
        return [Page(Voice.OUTPUT, text, message.name or "output")]
    return [Page(Voice.USER, text, message.name or "the user")]


def is_work(items: Sequence[Item]) -> bool:
    """True if an agent is using tools, and False for a plain conversation."""
    inputs = outputs = 0
    reply = None
    for item in items:
        message = item.message
        if message.role == "tool" or message.calls:
            return True
        if message.role == "assistant":
            reply = message
        elif reply:
            if item.is_output is None:
                is_long = message.text.count("\n") >= _LINES_OF_AN_OUTPUT
                item.is_output = is_long or pages_of(message, reply)[0].voice is Voice.OUTPUT
            inputs += 1
            outputs += item.is_output
    return 2 * outputs > inputs


def written_call(reply: str) -> str:
    """The call that ends a reply in plain text, or nothing."""
    reply = reply.rstrip()
    if reply.endswith("```"):
        return _FENCED_CALL.split(reply)[-1].removesuffix("```")
    if reply.endswith(">") and (tag := _TAGGED_CALL.search(reply)):
        return reply[tag.start() :]
    named = _NAMED_CALL.search(reply)
    return reply[named.end() :] if named else ""


def _pages_of_reply(message: Message) -> list[Page]:
    text = message.text
    if message.calls:
        calls = (_pages_of_call(call, index) for index, call in enumerate(message.calls))
        return [Page(Voice.PROSE, text, "you"), *(page for pages in calls for page in pages)]
    code = written_call(text)
    writes = code.count("\n") + code.count("\\n") >= _LINES_OF_A_WRITE
    return [Page(Voice.PAYLOAD, text, "you", _files(code) if writes else ())]


def _pages_of_call(call: Call, index: int) -> list[Page]:
    """The call on one line, and then each of its long arguments."""
    line, brief, payloads = [call.name], [], []
    for name, value in _arguments(call):
        text = value if isinstance(value, str) else json.dumps(value)
        if isinstance(value, dict | list):
            line.append(f"{name}:")
            continue
        if "\n" in text or len(text) > _LONGEST_INLINE:
            payloads.append((name, text))
            continue
        line.append(f"{name}={text}" if name else text)
        if isinstance(value, str):
            brief.append(text)
    # A shell script or a patch names its file inside its text.
    files = _files(" ".join(brief))
    if not files and payloads:
        brief.insert(0, payloads[0][1])
        files = _files(payloads[0][1])
    heading = _heading(" ".join([call.name, *brief[:1]]), files)
    path = _path(" ".join(brief), files)
    first = Page(Voice.CALL, " ".join(line), heading, files, index, path=path)
    return [first, *(replace(first, voice=Voice.PAYLOAD, text=t, label=n) for n, t in payloads)]


def parsed_arguments(call: Call) -> Any:
    try:
        return json.loads(plain_arguments(call))
    except (ValueError, RecursionError):
        return call.arguments


def _arguments(call: Call) -> Iterator[tuple[str, Any]]:
    """Each value in the order of the text. A list or an object comes before what it holds."""
    pending = [("", parsed_arguments(call))]
    while pending:
        name, value = pending.pop()
        if name or not isinstance(value, dict | list):
            yield name, value
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += (("", item) for item in reversed(value))


def _files(text: str) -> tuple[str, ...]:
    """Past the first line only a path counts, since code is full of words like `self.name`."""
    first_line = len(text.partition("\n")[0].partition("\\n")[0])
    found = _FILE.finditer(text, 0, 16 * _LONGEST_INLINE)
    names = (match[2] for match in found if match.start() < first_line or _is_path(match))
    return tuple(dict.fromkeys(names))[:_MOST_FILES]


def _path(text: str, files: tuple[str, ...]) -> str:
    if len(files) != 1:
        return ""
    before = text[: text.index(files[0])][-_LONGEST_INLINE:]
    return before[len(before.rstrip(_IN_A_PATH)) :] + files[0]


def _is_path(match: re.Match[str]) -> bool:
    return bool(match[1]) or match.string[match.start() - 1] == "/"


def _heading(call: str, files: tuple[str, ...]) -> str:
    """The start of a call, less its paths' folders, and with its file."""
    line = " ".join(call[: 4 * _LONGEST_INLINE].split())
    line = _FOLDERS.sub("", _CHANGE_OF_FOLDER.sub("", line))
    if len(line) > _LONGEST_HEADING:
        line = " ".join(line.split()[:2]) if files else line
        if len(line) > _LONGEST_HEADING and not (files and line.endswith(files[0])):
            line = f"{line[:_LONGEST_HEADING]}..."
    return f"{line} {files[0]}" if files and files[0] not in line else line
