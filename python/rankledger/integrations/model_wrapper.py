"""A base for a driver that changes what another is sent, or what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..models import Model, Reply
from ..models.protocol import Message, Tools


class ModelWrapper:
    def __init__(self, model: Model) -> None:
        self.name = model.name
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def count_tokens(self, messages: Sequence[Message], tools: Tools | None = None) -> int | None:
        count = getattr(self._model, "count_tokens", None)
        return count(self._for_model(messages), tools) if count else None

    def generate(self, messages: Sequence[Message], **options: Any) -> Reply:
        sent = self._for_model(messages)
        if stable := options.get("stable"):
            # A message that was merged with a later one is not stable.
            head = self._for_model(messages[:stable])
            options["stable"] = len(head) - (head[-1] != sent[len(head) - 1])
        return self._model.generate(sent, **options)

    def _for_model(self, messages: Sequence[Message]) -> Sequence[Message]:
        return messages
