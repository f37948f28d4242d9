"""Takes tokens, keys and passwords out of a text, by `redact-secret`'s rules and a few more."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .ledger.words import Needles

MASK = "[secret]"

_NO_LIMIT = 2**31 - 1
_Form = tuple[str, re.Pattern[str]]  # a pattern, and what a text must hold for it to be tried


def _forms(*pairs: tuple[str, str]) -> list[_Form]:
    return [(needed, re.compile(pattern, re.ASCII)) for needed, pattern in pairs]


# What tools print right before a line, and the rules would read as a part of its first word:
# a colour, a diff's sign, grep's line number, an escaped line break. A viewer's arrow is one too.
_DECORATIONS = _forms(
    ("\x1b", r"\x1b\[[\d;]*m"),
    ("\n", r"\n[-+](?!-)"),
    (":", r":\d+:(?=[A-Za-z\"])"),
    ("\\", r"\\(?:n[-+](?!-)|u001b\[[\d;]*m)"),
)
_ESCAPE = re.compile(r"\\[nrt]")

# The rules pass over the forms below, which are common in a terminal.
_NO_PLACEHOLDER = r"(?![$%<{\[(*/.]|your|[A-Za-z_][\w.]{0,80}+[(\[])"
_VALUE = r"""([^\s"'\\`,;)<]{6,})"""
_NAME_ENDINGS = """PASSWORD PASSWD _PASS _PWD PASSPHRASE SECRET TOKEN API_KEY ACCESS_KEY SECRET_KEY
    -password -token -api-key""".split()
# A word in code has few digits, and a secret that was drawn at random has several.
_RANDOM = r"(?=(?:[A-Za-z_+/-]{0,20}+\d){2})(?=\d{0,40}+[A-Za-z])([A-Za-z0-9+/-]{20}[\w+/=.-]*)"
_IN_THEIR_CASE = _forms(
    *(
        (f"{ending}=", rf"""{ending}=(?:\\?["'])?{_NO_PLACEHOLDER}(?![A-Z_]++\b){_VALUE}""")
        for ending in _NAME_ENDINGS
    ),
    ("_KEY=", rf"""_KEY=(?<!PUBLIC_KEY=)(?<!CACHE_KEY=)["']?{_RANDOM}"""),
    # Each provider of an OpenAI-compatible API gives its keys a length of its own.
    ("sk-", r"(sk-(?<![\w-]sk-)(?:proj-[\w-]{20}|(?:\w{1,8}-){0,3}[A-Za-z0-9]{20})[\w-]*)"),
    *(
        (start, rf"({re.escape(start)}(?<!\w{re.escape(start)})(?=[\w-]{{0,30}}\d){rest}[\w-]*)")
        for starts, rest in [
            ("ghp_ hf_ AGE-SECRET-KEY-", "[A-Za-z0-9]{30}"),
            ("xoxb- xoxp- ya29. tskey-", r"[\w-]{24}"),
        ]
        for start in starts.split()
    ),
    ("://", rf"://[\w.%-]{{0,64}}+:{_NO_PLACEHOLDER}(?!pass)([^\s/@\"']{{6,200}}+)@\w"),
    (
        "mysql",
        rf"""mysql\w{{0,5}} (?:[^\s|;&]{{1,80}}+ ){{0,8}}?-p["']?{_NO_PLACEHOLDER}{_VALUE}""",
    ),
    ("sshpass", rf"""sshpass -p ?["']?{_NO_PLACEHOLDER}{_VALUE}"""),
    (
        "PRIVATE KEY-",
        r"(?s)PRIVATE KEY-----\s*+((?:.{0,16}?[A-Za-z0-9+/=]{40,}+)++(?:.{0,80}?(?=-----END))?)",
    ),
)
_IS = r"""\\?["']? ?[:=] ?\\?["']?"""
# It has a letter and a digit, and is no name of a field or a hash.
_PASSWORD = (
    rf"{_NO_PLACEHOLDER}(?![a-z_]{{0,20}}pass(?:word)?\d\b|\w{{1,40}}+\.\w|sha\d|argon|pbkdf)"
    rf"""(?=[^\s"'<;,]{{0,40}}\d)(?=[^\s"'<;,]{{0,40}}[a-z]){_VALUE}"""
)
_IN_LOWER_CASE = _forms(
    ("pass", rf"pass(?:word|wd|phrase|(?<=_pass))(?:{_IS}|>| '|(?<=--password) ){_PASSWORD}"),
    ("pwd", rf"pwd{_IS}{_PASSWORD}"),
    ("identified by", rf"identified by '{_PASSWORD}"),
    ("machine ", rf"machine \S{{1,80}}+\s{{1,9}}login \S{{1,80}}+\s{{1,9}}password {_VALUE}"),
    ("token", rf"token{_IS}{_RANDOM}"),
    ("cookie: ", rf"cookie: [^\n]{{0,200}}?(?:sess|auth|sid)\w{{0,20}}={_RANDOM}"),
    ("key-data: ", rf"key-data: {_RANDOM}"),
)

_FORMS = [*_IN_THEIR_CASE, *_IN_LOWER_CASE]
_NEEDED = Needles([needed for needed, _ in _FORMS])


def mask(text: str, found: set[str] | None = None) -> str:
    """The text with `[secret]` in the place of each that the rules know. `found` gains them."""
    pieces, shown_from = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= shown_from:
            pieces += [text[shown_from:start], MASK]
        if found is not None:
            found.add(text[start:end])
        shown_from = max(shown_from, end)
    return "".join([*pieces, text[shown_from:]]) if pieces else text


def _secrets(text: str) -> list[tuple[int, int]]:
    text = text.replace("→", "\n")
    for needed, decoration in _DECORATIONS:
        if needed in text:
            text = decoration.sub(_line_break, text)
    if "\\" in text:
        text = _ESCAPE.sub(" \n", text)
    spans = [(finding.start, finding.end) for finding in _scanner()(text)]
    if places := _NEEDED.found_in(text):
        # The forms are ASCII, which is quicker to search. Every character keeps its place.
        text = text if text.isascii() else text.encode("ascii", "replace").decode()
        lowered = text.lower()
        for place in places:
            searched = text if place < len(_IN_THEIR_CASE) else lowered
            spans += [found.span(1) for found in _FORMS[place][1].finditer(searched)]
    return spans


def _line_break(decoration: re.Match[str]) -> str:
    return "\n".rjust(len(decoration[0]))


@cache
def _scanner() -> Callable[[str], Any]:
    import redact_secret  # here, since a program that only recalls never needs it

    limits = redact_secret.WholeInputLimits(max_input_bytes=_NO_LIMIT, max_findings=_NO_LIMIT)
    return partial(redact_secret.scan, limits=limits)
