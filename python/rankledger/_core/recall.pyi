from collections.abc import Iterable, Sequence
from typing import Any

from ..entries import Entry, Hit, Notice

FEATURES: tuple[str, ...]
WEIGHTS: tuple[list[float], ...]
_Kinds = str | Iterable[str] | None

def set_result_types(entry: type[Entry], hit: type[Hit], notice: type[Notice], /) -> None: ...
def split_passages(text: str, /) -> list[str]: ...
def terms(text: str, /) -> list[int]: ...
def estimate_tokens(utf8: bytes, /) -> int: ...
def may_echo(reply: bytes, passages: Sequence[bytes], least_words: int, /) -> bool: ...
def may_name_time(subgoal: str, /) -> bool: ...

class Needles:
    """Up to 64 ASCII strings, each of three characters or more."""
    def __init__(self, needles: Sequence[str], /) -> None: ...
    def found_in(self, text: str, /) -> list[int]:
        """The places of those that the text holds, in any case."""

class Filter:
    def __init__(
        self,
        kinds: _Kinds = None,
        run: str | None = None,
        source: str | None = None,
        before_step: int | None = None,
        as_of: int | None = None,
        owner: str | None = None,
        exclude: Iterable[int] = (),
        since: float = ...,
        until: float = ...,
        asker: str | None = None,
        ancestors: Sequence[tuple[str, int]] = (),
    ) -> None: ...

class When:
    def __init__(
        self,
        periods: Sequence[tuple[float, float, float, float]],
        order: int,
        now: float,
        topic_terms: int,
        /,
    ) -> None: ...

class Recalling:
    def recall(
        self,
        subgoal: str,
        context: str,
        vector: Any,
        k: int,
        budget: int | None,
        within: Filter | None,
        when: When | None,
        exact: bool,
        wait: bool,
        /,
    ) -> tuple[list[Hit], list[Notice], float] | None: ...
