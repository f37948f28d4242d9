import json
import zlib

import numpy as np
import pytest

from rankledger import Ledger


class WordHashes:
    """An embedder with nothing to load, for tests that open many ledgers."""

    name = "word-hashes"
    dim = 8

    def embed(self, texts, *, query=False):
        vectors = np.full((len(texts), self.dim), 0.01, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.split():
                vector[zlib.crc32(word.encode()) % self.dim] += 1
        return vectors


@pytest.fixture(scope="session")
def new_ledger(tmp_path_factory):
    return lambda: Ledger(tmp_path_factory.mktemp("new") / "new.ledger", embedder=WordHashes())


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Saves values as JSON Lines, always under the same name."""
    path = tmp_path_factory.mktemp("saved") / "log.jsonl"

    def save(values):
        path.write_text("".join(json.dumps(value) + "\n" for value in values))
        return path

    return save
