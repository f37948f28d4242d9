"""A saved segment is trusted for its version, so what it holds must not change without that."""

import hashlib
import sqlite3
from contextlib import closing

import numpy as np
from ledger_parts import WordEmbedder

from rankledger import Ledger

# If the digest has changed, raise kIndexVersion in csrc/rank/index.h, then put both here.
VERSION, DIGEST = 8, "7189d12d74825fbb"

TEXTS = [
    "Keep the job queue in Postgres, because SQLite locks up with 8 writers.",
    "Correction: we no longer use Redis. We switched to Valkey on 3 March 2026, instead.",
    "Actually, that was wrong: Service B listens on port 6543, not on node 3.",
    "Caroline: Did you see Melanie's paintings yesterday? You should try running, I think.",
    "bash: pytest tests/test_queue.py -k retryJobs\nFAILED ERR_CONN_42 at src/queue.py:118",
    "def parse_HTTPHeader(raw):\n    return raw.split(b':')  # v1.2.3, $40, 12.5%",
    "See https://example.com/a-b?c=1, or write to dana@example.com by 09:52 on Friday.",
    "東京のサーバーは 6543 番ポートを使う。Größe, ÉTÉ, Привет, 😀",
    "".join(f"Worker {number} finished its batches without errors.\n" for number in range(60)),
]
SOURCES = [None, "user", "assistant", "tool:bash"]
KINDS = ["observation", "decision", "finding", "question", "commitment"]


def test_the_same_entries_give_the_same_segment_under_one_version(tmp_path):
    records = [
        {
            "text": TEXTS[number % len(TEXTS)],
            "source": SOURCES[number % len(SOURCES)],
            "kind": KINDS[number % len(KINDS)],
            "run": f"run {number // 100}",
            "step": number % 100,
            "time": number,
        }
        for number in range(600)
    ]
    # No CPU rounds these in a way of its own.
    vectors = np.eye(8, dtype=np.float32)[np.arange(len(records)) % 8]
    with Ledger(tmp_path / "ledger", embedder=WordEmbedder(8)) as ledger:
        ledger.write_many(records, vectors=vectors)
        ledger.recall("queue")
    with closing(sqlite3.connect(tmp_path / "ledger")) as file:
        [(version, data)] = file.execute("SELECT version, data FROM segments")
    assert (version, hashlib.sha256(data).hexdigest()[:16]) == (VERSION, DIGEST)
