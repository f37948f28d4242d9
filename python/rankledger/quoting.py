"""Keeps stored text inert in a prompt and in a terminal."""

import json
import re
from json.encoder import encode_basestring

# Named one by one, because a rule for any <word> would break `#include <unordered_map>`.
_TAGS = (
    "think|thinking|tool_calls?|tool_responses?|tool_result|tools|function(?:=[^<>\\s]{1,64})?"
    "|parameter=[^<>\\s]{1,64}|s|bos|eos|pad|unk|mask|sop|eop|<SYS>|(?:start|end)_of_\\w{1,24}"
    "|(?:extra_id_|unused|tts_|fim_|jupyter_|issue_)\\w{1,24}|repo_?name|file_sep|filename"
    "|gh_stars|empty_output|recall|core"
)
_BRACKETED = "INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS|THINK|[gs]?MASK|CLS|SEP"
# Each branch matches only the character after which a space goes.
_CONTROL_TOKEN = re.compile(
    rf"<(?=\|[^\s<>]{{1,64}}>|｜|\w{{1,32}}\|>|/?(?i:{_TAGS})>|/?dsml:)"
    rf"|\[(?=/?(?:{_BRACKETED})\])"
    r"|｜(?=DSML｜)"
)
# Controls, line separators, direction overrides, surrogates and invisible tag characters.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def defuse(text: str) -> str:
    """Break control tokens with a space, as in `< |im_start|>`, and change nothing else."""
    if "<" in text or "[" in text or "｜" in text:  # far quicker than the pattern
        return _CONTROL_TOKEN.sub(lambda match: match[0] + " ", text)
    return text


def quote(text: str) -> str:
    """The defused text as a JSON string on one line."""
    quoted = encode_basestring(text)
    if not quoted.isascii() or "\x7f" in quoted:  # JSON has escaped the rest of ASCII's controls.
        quoted = _UNSAFE.sub(_escape, quoted)
    # Defused last: an escape such as \n must not complete a token.
    return defuse(quoted)


def printable(text: str) -> str:
    """Spell out what a terminal would act on. Newlines and tabs stay."""
    return _UNSAFE.sub(_escape, text.replace("\r\n", "\n"))


def _escape(match: re.Match[str]) -> str:
    return json.dumps(match[0])[1:-1]
