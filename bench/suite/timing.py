"""Timing in interleaved rounds, so that a slow moment of the machine falls on all alike."""

import gc
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Figures = dict[str, Any]

CALLS_PER_ROUND = 200
SECONDS_PER_ROUND = 0.4
WARM_UP_CALLS = 3
CALLS_FOR_P99 = 100


def log(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


def interleave(
    calls: Mapping[str, Callable[[T], object]],
    inputs: Sequence[T],
    rounds: int,
    before: Mapping[str, Callable[[], object]] | None = None,
    least: int = 10,
) -> dict[str, Figures]:
    """Time each call on the same inputs, `least` times or more however slow it is.

    `before[name]` runs, untimed, ahead of each call.
    """
    samples: dict[str, list[float]] = {name: [] for name in calls}
    names = list(calls)
    a_round = math.ceil(least / rounds)
    # The corpus is a million Python objects, which a user's collector would not have to walk.
    gc.freeze()
    for number in range(rounds):
        first = number * CALLS_PER_ROUND
        batch = [inputs[(first + row) % len(inputs)] for row in range(CALLS_PER_ROUND)]
        turn = number % len(names)
        for name in names[turn:] + names[:turn]:
            samples[name] += _one_round(calls[name], batch, (before or {}).get(name), a_round)
    return {name: summarise(seconds) for name, seconds in samples.items()}


def _one_round(
    call: Callable[[T], object], batch: list[T], before: Callable[[], object] | None, least: int
) -> list[float]:
    seconds: list[float] = []
    deadline = time.perf_counter() + SECONDS_PER_ROUND
    for item in batch:
        if before:
            before()
        start = time.perf_counter()
        call(item)
        end = time.perf_counter()
        seconds.append(end - start)
        if end > deadline and len(seconds) >= WARM_UP_CALLS + least:
            break
    return seconds[WARM_UP_CALLS:]


def summarise(seconds: Sequence[float]) -> Figures:
    p50, p99 = np.percentile(seconds, [50, 99]) * 1e6
    return {
        "p50_us": float(p50),
        "p99_us": float(p99),
        "max_us": max(seconds) * 1e6,
        "per_second": len(seconds) / sum(seconds),
        "calls": len(seconds),
    }


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
