"""Times the embedder on this machine: MLX against ONNX Runtime, threads, int8 and batching."""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np

from rankledger.cli.terminal import print_table, progress_bar
from rankledger.embed import DEFAULT_MODEL, SentenceModel
from suite.texts import generated_texts, public_texts
from suite.timing import interleave, seconds_of

PADDED_BATCH = 32


def onnx_model(name: str, threads: int) -> SentenceModel:
    os.environ["RANKLEDGER_THREADS"] = str(threads)
    model = SentenceModel(name, backend="onnx")
    model.embed(["The setting is read at the first call."])
    del os.environ["RANKLEDGER_THREADS"]
    return model


def float_queries(model: SentenceModel, texts: list[str]) -> np.ndarray:
    """As passages, since only queries run in int8."""
    prefix, model.passage_prefix = model.passage_prefix, model.query_prefix
    vectors = model.embed(texts)
    model.passage_prefix = prefix
    return vectors


def one_by_one(model: SentenceModel, texts: list[str]) -> None:
    for text in texts:
        model.embed([text])


def padded_batches(model: SentenceModel, texts: list[str]) -> None:
    """The work of the usual way: batches in order of arrival, each padded to its longest text."""
    tokenizer, encoder = model._load()
    for start in range(0, len(texts), PADDED_BATCH):
        rows = [tokenizer.encode(text).ids for text in texts[start : start + PADDED_BATCH]]
        width = max(map(len, rows))
        tokens = np.array([row + [0] * (width - len(row)) for row in rows])
        encoder(tokens, np.array([len(row) for row in rows]), False)


def time_queries(models: Mapping[str, SentenceModel], queries: list[str], rounds: int) -> None:
    calls: dict[str, Callable[[str], object]] = {}
    for label, model in models.items():
        calls[label] = lambda text, model=model: model.embed([text], query=True)
        if model.backend == "onnx":
            calls[f"{label}, without int8"] = lambda text, model=model: float_queries(model, [text])
    timed = interleave(calls, queries, rounds)
    rows = [(label, each["p50_us"] / 1000, each["p99_us"] / 1000) for label, each in timed.items()]
    print_table(("one query", "p50 ms", "p99 ms"), rows)


def time_passages(models: Mapping[str, SentenceModel], passages: list[str], rounds: int) -> None:
    ways = {"by length": SentenceModel.embed, "one by one": one_by_one, "padded": padded_batches}
    seconds: dict[tuple[str, str], list[float]] = {(m, w): [] for m in models for w in ways}
    with progress_bar("Passages") as progress:
        for done, (label, way) in enumerate(list(seconds) * rounds):
            progress(done, len(seconds) * rounds)
            seconds[label, way].append(seconds_of(partial(ways[way], models[label], passages)))
    rows = [(m, *(len(passages) / median(seconds[m, way]) for way in ways)) for m in models]
    print_table(("passages a second", *ways), rows)


def compare(models: Mapping[str, SentenceModel], passages: list[str], queries: list[str]) -> None:
    first = next(iter(models.values()))
    stored, exact = first.embed(passages), float_queries(first, queries)
    best = np.argsort(exact @ stored.T)[:, -10:]
    rows = []
    for backend, model in {model.backend: model for model in models.values()}.items():
        vectors = model.embed(queries, query=True)
        cosines = (vectors * exact).sum(axis=1)
        found = np.argsort(vectors @ stored.T)[:, -10:]
        kept = np.mean([np.isin(*pair) for pair in zip(best, found, strict=True)])
        rows.append((backend, *(f"{x:.4f}" for x in (cosines.mean(), cosines.min(), kept))))
    print_table(("queries against float32", "mean cosine", "lowest", "top 10 kept"), rows)


def time_start(name: str, backends: set[str], rounds: int) -> None:
    rows = []
    for backend in sorted(backends):
        code = (
            "from rankledger.embed import SentenceModel\n"
            f"SentenceModel({name!r}, backend={backend!r}).embed(['a query'], query=True)"
        )
        start = partial(subprocess.run, [sys.executable, "-c", code], check=True)
        rows.append((backend, median(seconds_of(start) for _ in range(rounds))))
    print_table(("a new process, to its first query", "seconds"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--data", type=Path, help="the public data sets (default: generated text)")
    parser.add_argument("--passages", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-mlx", action="store_true", help="on a CPU, MLX is slow")
    args = parser.parse_args()

    started = time.monotonic()
    passages, queries = public_texts(args.data) if args.data else generated_texts()
    sample = random.Random(0).sample
    passages, queries = sample(passages, args.passages), sample(queries, min(400, len(queries)))
    models = {}
    if find_spec("onnxruntime"):
        for threads in sorted({1, min(8, os.cpu_count() or 1)}):
            label = f"ONNX Runtime, {threads} thread" + "s" * (threads > 1)
            models[label] = onnx_model(args.model, threads)
    if find_spec("mlx") and not args.no_mlx:
        import mlx.core as mx

        models[f"MLX, {mx.default_device().type.name}"] = SentenceModel(args.model, backend="mlx")

    tokenizer, _ = next(iter(models.values()))._load()
    for label, texts in {"queries": queries, "passages": passages}.items():
        tokens = median(len(tokenizer.encode(text)) for text in texts)
        print(f"{len(texts)} {label}, with a median of {tokens:.0f} tokens")
    time_queries(models, queries, 3 * args.rounds)
    time_passages(models, passages, args.rounds)
    compare(models, passages, queries)
    time_start(args.model, {model.backend for model in models.values()}, args.rounds)
    print(f"Took {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
