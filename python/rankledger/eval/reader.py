"""flan-t5 behind the model protocol: a reader small enough to run a whole ladder on a CPU."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import cached_assets_path
from tokenizers import Tokenizer

from ..errors import ModelError, missing_extra
from ..models import Reply

_Messages = Sequence[Mapping[str, Any]]


class T5Reader:
    """Greedy decoding with int8 weights. It has no chat template and calls no tools."""

    def __init__(self, name: str, *, max_tokens: int = 12) -> None:
        self.name = name
        self.settings = {"max_tokens": max_tokens}
        try:
            import ctranslate2

            folder = _converted(name)
        except (ImportError, NameError):  # the converter raises NameError without torch
            raise missing_extra(f"The model {name}", "reader") from None
        except OSError as error:
            raise ModelError(f"cannot load {name}: {error}") from error
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self._ids = self.tokenizer.get_vocab()
        self._translator = ctranslate2.Translator(str(folder), compute_type="int8")

    def count_tokens(self, messages: _Messages, tools: object = None) -> int:
        return len(self._tokens(messages))

    def generate(
        self,
        messages: _Messages,
        *,
        tools: Sequence[Mapping[str, Any]] | None = None,
        stop: Sequence[str] | None = None,
        on_text: Callable[[str], object] | None = None,
        stable: int | None = None,
    ) -> Reply:
        if tools or stop or on_text:
            raise ModelError(
                f"{self.name} only answers questions: it has no tools and no streaming"
            )
        return self.generate_batch([messages])[0]

    def generate_batch(self, prompts: Sequence[_Messages]) -> list[Reply]:
        sources = [self._tokens(messages) for messages in prompts]
        results = self._translator.translate_batch(
            sources,
            beam_size=1,
            max_input_length=0,
            max_decoding_length=self.settings["max_tokens"],
        )
        return [
            Reply(
                self.tokenizer.decode([self._ids[token] for token in answer]),
                prompt_tokens=len(source),
                generated_tokens=len(answer),
            )
            for source, answer in zip(sources, (r.hypotheses[0] for r in results), strict=True)
        ]

    def _tokens(self, messages: _Messages) -> list[str]:
        text = "\n".join(message.get("content") or "" for message in messages)
        return list(self.tokenizer.encode(text).tokens)


def _converted(name: str) -> Path:
    """The model in CTranslate2's format. Only this first conversion needs PyTorch."""
    from ctranslate2.converters import TransformersConverter

    folder = cached_assets_path("rankledger", name, "readers") / "int8"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            converter = TransformersConverter(name, copy_files=["tokenizer.json"])
            os.rename(converter.convert(f"{scratch}/int8", quantization="int8"), folder)
    return folder
