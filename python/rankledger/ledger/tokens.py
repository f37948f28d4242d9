"""Counts tokens with a model's tokenizer, or estimates them from above."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import _core
from ..errors import InputError, InputTypeError

Count = Callable[[str], int]

_SURROGATE = re.compile("[\ud800-\udfff]")
# No token of a real vocabulary is longer, so `truncate` need not count beyond it.
_LONGEST_TOKEN = 128


def estimate_tokens(text: str) -> int:
    """One token for each common word, fragment or run of marks, and one for every other byte."""
    return _core.estimate_tokens(text.encode(errors="surrogatepass"))


def token_counter(tokenizer: Any = None) -> Count:
    """A function that counts tokens.

    `tokenizer` is a transformers, tokenizers, mlx-lm or tiktoken object, a function from a text to
    its tokens or their number, a hub name, a folder, a tokenizer.json, or None for the estimate.
    """
    if tokenizer is None:
        return estimate_tokens
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = _load(os.fspath(tokenizer))
    encode = _encoder(tokenizer)

    def count(text: str) -> int:
        tokens = encode(_SURROGATE.sub("\ufffd", text))
        return len(tokens) if hasattr(tokens, "__len__") else int(tokens)

    return count


def truncate(text: str, budget: int, count: Count = estimate_tokens) -> str:
    """The longest start of `text` that has at most `budget` tokens."""
    text = text[: max(budget, 0) * _LONGEST_TOKEN]
    fits, too_long = 0, max(budget, 1) * 4
    while count(text[:too_long]) <= budget:
        if too_long >= len(text):
            return text
        fits, too_long = too_long, too_long * 2
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if count(text[:middle]) <= budget:
            fits = middle
        else:
            too_long = middle
    return text[:fits]


def _encoder(tokenizer: Any) -> Callable[[str], Any]:
    if hasattr(tokenizer, "encode_ordinary"):  # tiktoken
        return partial(tokenizer.encode_ordinary)
    if hasattr(tokenizer, "no_truncation") and (tokenizer.truncation or tokenizer.padding):
        # These settings would falsify a count. The caller's object keeps them.
        tokenizer = type(tokenizer).from_str(tokenizer.to_str())
        tokenizer.no_truncation()
        tokenizer.no_padding()
    if hasattr(tokenizer, "no_truncation") or hasattr(tokenizer, "all_special_tokens"):
        return partial(tokenizer.encode, add_special_tokens=False)
    encode = getattr(tokenizer, "encode", tokenizer)
    if not callable(encode):
        raise InputTypeError(
            "tokenizer must be a tokenizer, a function, a model name or a folder, "
            f"not {type(tokenizer).__name__}"
        )
    return partial(encode)


def _load(name: str) -> Any:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    try:
        path = Path(name).expanduser()
        if path.exists():
            return Tokenizer.from_file(str(path / "tokenizer.json" if path.is_dir() else path))
        cached = try_to_load_from_cache(name, "tokenizer.json")
        return Tokenizer.from_file(
            cached if isinstance(cached, str) else hf_hub_download(name, "tokenizer.json")
        )
    except Exception as error:  # tokenizers raises plain Exception
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the tokenizer {name!r}: {cause}") from error
