"""What a user waits for, with the default table: a recall of text, an import, and a command."""

import json
import lzma
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from rankledger import Ledger, _core
from rankledger.embed import SentenceModel
from rankledger.embed.static import STATIC_MODEL
from rankledger.masking import mask

from .corpus import Corpus, Query
from .peers import K
from .recall import OURS, agreement
from .stack import STACK, Stack, embedded, indexed
from .timing import CALLS_FOR_P99, Figures, interleave, seconds_of

UNIT = "E"
"""One query embedding by MiniLM on ONNX Runtime."""
MASKING = "masking their secrets, alone"
NUMPY = 'python -c "import numpy"'


def _texts_found(ledger: Ledger, query: Query) -> list[str]:
    return [hit.entry.text for hit in ledger.recall(query.text, k=K).hits]


def text_to_hits(corpus: Corpus, rounds: int, peers: bool) -> Figures:
    queries, model = corpus.source.queries, SentenceModel(backend="onnx")
    # Checked on another ledger object, so that the race does not find its hits' texts cached.
    with Ledger(corpus.ledger_path(by_table=True)) as ledger:
        agreed = agreement(ledger, [Query(query.text, None) for query in queries[:500]])
    with Ledger(corpus.ledger_path(by_table=True)) as ledger:
        calls: dict[str, Callable[[Query], object]] = {
            OURS: partial(_texts_found, ledger),
            UNIT: lambda query: model.embed([query.text], query=True),
        }
        if peers:
            calls[STACK] = Stack.of(corpus).search
        return interleave(calls, queries, rounds, least=CALLS_FOR_P99) | {"agreement": agreed}


def stages(corpus: Corpus) -> dict[str, float]:
    """The mean microseconds of each stage of a recall, by the core's own stopwatch."""
    queries = corpus.source.queries
    with Ledger(corpus.ledger_path(by_table=True)) as ledger:
        for _ in range(2):  # The first pass warms the caches.
            _core.time_stages(True)
            for query in queries:
                _texts_found(ledger, query)
            spent = _core.time_stages(False)
    return {stage: seconds * 1e6 / len(queries) for stage, seconds in spent}


def importing(runs: Path, rounds: int) -> Figures:
    """From files of agents' runs to an index that can answer. Only ours also stores them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        packed = (path.read_bytes() for path in sorted(runs.glob("*.jsonl.xz")))
        lines = [line for data in packed for line in lzma.decompress(data).splitlines()]
        files = [folder / f"run-{number}.json" for number in range(len(lines))]
        for file, line in zip(files, lines, strict=True):
            file.write_text(json.dumps(json.loads(line)["messages"]))

        def ours(number: int) -> None:
            with Ledger(folder / f"{number}.ledger", embedder=STATIC_MODEL) as ledger:
                for file in files:
                    ledger.import_file(file)
                ledger.recall("the failing test")

        def theirs() -> None:
            messages = (message for file in files for message in json.loads(file.read_bytes()))
            passages = [
                part for each in messages for part in _core.split_passages(_said_in(each)) if part
            ]
            Stack(passages, embedded(passages), indexed(passages))

        embedded(["Its model is loaded before the clock starts."])
        pairs = [(seconds_of(partial(ours, n)), seconds_of(theirs)) for n in range(rounds)]
        texts = [_said_in(each) for file in files for each in json.loads(file.read_bytes())]
        masking = seconds_of(lambda: list(map(mask, texts)))
        size = sum(file.stat().st_size for file in files)
    seconds = dict(zip((OURS, STACK), map(median, zip(*pairs, strict=True)), strict=True))
    return {"runs": len(files), "bytes": size, "seconds": seconds | {MASKING: masking}}


def _said_in(message: Figures) -> str:
    calls = (call["function"]["arguments"] for call in message.get("tool_calls") or ())
    return "\n".join([message.get("content") or "", *calls])


def command(corpus: Corpus, rounds: int) -> dict[str, float]:
    """The seconds of whole processes. The file is in the page cache."""
    path = corpus.ledger_path(by_table=True)

    # An installed package has its bytecode. Compiling NumPy each time would flatter the ratio.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(corpus.folder / "pyc")}

    def seconds(*arguments: object) -> float:
        words = [sys.executable, *map(str, arguments)]
        return seconds_of(lambda: subprocess.check_output(words, env=os.environ | bytecode))

    pairs = [
        (seconds("-m", "rankledger", "recall", path, query.text), seconds("-c", "import numpy"))
        for query in corpus.source.queries[: 1 + 3 * rounds]
    ][1:]
    return dict(zip((OURS, NUMPY), map(median, zip(*pairs, strict=True)), strict=True))
