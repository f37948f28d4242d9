"""Keeps what a model has computed for earlier prompts, so that a step prefills only what is new.

A plain key-value cache can be trimmed back to any prefix. Those of `qwen3_5` and `deepseek_v41`
cannot, because their state sums up every token so far. For them the prefill pauses where the next
prompt will branch off, and a copy of the cache is kept.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import mlx.core as mx
from mlx_lm.generate import generation_stream
from mlx_lm.models.cache import KVCache, make_prompt_cache, trim_prompt_cache

_PREFILL_CHUNK = 2048

Layers = list[Any]
"""An mlx-lm cache: one object for each layer of the model."""


class Snapshot(NamedTuple):
    tokens: list[int]
    layers: Layers


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x != y), min(len(a), len(b)))


class PromptCache:
    """The snapshots of the latest `size` conversations, such as an agent's and its sub-agent's."""

    def __init__(self, model: Any, size: int) -> None:
        self._model = model
        self._size = size
        self._conversations: dict[str, list[Snapshot]] = {}
        self.trims = all(isinstance(layer, KVCache) for layer in make_prompt_cache(model))

    def prefill(
        self, conversation: str, prompt: list[int], branches: Sequence[int]
    ) -> tuple[Layers, int]:
        """A cache that holds all of `prompt` but its last token, and how many were reused.

        `branches` are the positions, in ascending order, at which later prompts may differ.
        """
        head = prompt[:-1]
        earlier = self._conversations.pop(conversation, [])
        layers, reused = self._restore(head, earlier)
        snapshots = [old for old in earlier if old.tokens == head[: len(old.tokens)]]
        done = reused
        for branch in branches:
            if done < branch:
                self._feed(layers, head[done:branch])
                snapshots.append(Snapshot(head[:branch], deepcopy(layers)))
                done = branch
        self._feed(layers, head[done:])

        self._conversations[conversation] = _last_before_each(branches, snapshots)
        while len(self._conversations) > self._size:
            del self._conversations[next(iter(self._conversations))]
        return layers, reused

    def keep(self, conversation: str, tokens: list[int], layers: Layers) -> None:
        """Keep the cache as generation left it, with the reply in it."""
        if conversation in self._conversations:
            _evaluate(layers)
            self._conversations[conversation].append(Snapshot(tokens, layers))

    def _restore(self, tokens: list[int], snapshots: list[Snapshot]) -> tuple[Layers, int]:
        best, reused = None, 0
        others = [snapshot for kept in self._conversations.values() for snapshot in kept]
        for snapshot in snapshots + others:
            shared = shared_length(tokens, snapshot.tokens)
            if shared > reused and (self.trims or shared == len(snapshot.tokens)):
                best, reused = snapshot, shared
        if best is None:
            return make_prompt_cache(self._model), 0
        layers = deepcopy(best.layers)
        if self.trims:
            trim_prompt_cache(layers, len(best.tokens) - reused)
        return layers, reused

    def _feed(self, layers: Layers, tokens: list[int]) -> None:
        for start in range(0, len(tokens), _PREFILL_CHUNK):
            with mx.stream(generation_stream):
                self._model(mx.array([tokens[start : start + _PREFILL_CHUNK]]), cache=layers)
                _evaluate(layers)
            mx.clear_cache()


def _last_before_each(branches: Sequence[int], snapshots: list[Snapshot]) -> list[Snapshot]:
    by_length = {len(snapshot.tokens): snapshot for snapshot in snapshots}
    lengths = {max((n for n in by_length if n <= branch), default=0) for branch in branches}
    return [by_length[length] for length in lengths if length]


def _evaluate(layers: Layers) -> None:
    """An array that is still lazy cannot be used from another thread."""
    mx.eval([layer.state for layer in layers])
