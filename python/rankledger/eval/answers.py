"""Asks a model as fast as it allows, and never asks it the same thing twice."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from ..errors import StorageError
from ..models import Model, Reply, load_model

Messages = Sequence[Mapping[str, Any]]

# A killed sweep loses at most one batch of answers.
_BATCH = 8


def digest(*parts: object) -> str:
    """A name for JSON values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class ModelChoice:
    """A model that is loaded where its cells run, or one that the caller has built."""

    model: str | Model
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name

    @property
    def identity(self) -> str:
        """What its answers depend on, as far as that is known without loading it."""
        options = {name: value for name, value in self.options.items() if name != "concurrency"}
        return digest(self.name, repr(sorted(options.items())), getattr(self.model, "settings", {}))

    def load(self, seed: int) -> Model:
        if not isinstance(self.model, str):
            return self.model
        name = self.model.removeprefix("google/")
        if name.startswith("flan-t5-") and "base_url" not in self.options:
            from .reader import T5Reader

            limit = {key: value for key, value in self.options.items() if key == "max_tokens"}
            return T5Reader(f"google/{name}", **limit)
        options = dict(self.options)
        concurrency = options.pop("concurrency", None)
        model: Any = load_model(self.model, seed=seed, **options)
        # A model in this process batches instead.
        if concurrency and hasattr(model, "base_url"):
            model.concurrency = concurrency
        return model  # type: ignore[no-any-return]


class AnswerCache:
    """Replies by the digest of their request. The prompts themselves are not kept."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS answers (request PRIMARY KEY, reply)"
            )
        except sqlite3.Error as error:
            raise StorageError(f"cannot use the answer cache {path}: {error}") from None

    def get(self, request: str) -> Reply | None:
        with self._lock:
            query = "SELECT reply FROM answers WHERE request = ?"
            row = self._database.execute(query, (request,)).fetchone()
        return Reply(**json.loads(row[0])) if row else None

    def put(self, request: str, reply: Reply) -> None:
        self.add_rows([(request, json.dumps(asdict(reply)))])

    def rows(self, start: int = 0) -> list[tuple[str, str]]:
        """The rows in the order of their arrival, less the first `start`."""
        with self._lock:
            query = "SELECT * FROM answers ORDER BY rowid LIMIT -1 OFFSET ?"
            return self._database.execute(query, (start,)).fetchall()

    def add_rows(self, rows: Iterable[tuple[str, str]]) -> None:
        with self._lock, self._database:
            self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)

    def __len__(self) -> int:
        with self._lock:
            return int(self._database.execute("SELECT count(*) FROM answers").fetchone()[0])

    def close(self) -> None:
        self._database.close()


class Answerer:
    """A loaded model and its cache. Threads may share it."""

    def __init__(self, choice: ModelChoice, seed: int, cache: AnswerCache) -> None:
        self.model = choice.load(seed)
        self.concurrency: int = getattr(self.model, "concurrency", 1)
        self._identity = (choice.identity, getattr(self.model, "settings", {}), seed)
        self._cache = cache
        self._slots = threading.Semaphore(self.concurrency)

    def answer(self, messages: Messages, tools: Messages | None = None) -> Reply:
        request = digest(self._identity, messages, tools)
        with self._slots:
            reply = self._cache.get(request)
            if reply is None:
                reply = self.model.generate(messages, tools=tools)
                self._cache.put(request, reply)
        return reply

    def answer_all(self, prompts: Sequence[Messages]) -> list[Reply]:
        if self.concurrency > 1:
            with ThreadPool(self.concurrency) as pool:
                return pool.map(self.answer, prompts, chunksize=1)
        if generate_batch := getattr(self.model, "generate_batch", None):
            requests = {digest(self._identity, messages, None): messages for messages in prompts}
            new = [request for request in requests if self._cache.get(request) is None]
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                replies = generate_batch([requests[request] for request in batch])
                for request, reply in zip(batch, replies, strict=True):
                    self._cache.put(request, reply)
        return [self.answer(messages) for messages in prompts]
