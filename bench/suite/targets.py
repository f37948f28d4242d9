"""The speed targets, each a ratio of two figures from one run."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass

from .costs import BARE_INSERT
from .peers import HYBRID, RECALL_TARGET
from .recall import OURS
from .timing import Figures

_COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
_OVER_HYBRID = {1_000: 5, 10_000: 8, 100_000: 15}
_OF_VECTOR_ONLY = {10_000: ("at most", 1.5), 100_000: ("at most", 1.25), 1_000_000: ("under", 1)}


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    comparison: str
    bound: float

    @property
    def met(self) -> bool:
        return bool(_COMPARISONS[self.comparison](self.measured, self.bound))


def best_settings(rows: list[Figures]) -> dict[str, Figures]:
    """For each name, its fastest setting that reaches the recall target, or else its closest."""
    best: dict[str, Figures] = {}
    for row in sorted(rows, key=lambda row: (-min(row["recall"], RECALL_TARGET), row["p50_us"])):
        best.setdefault(row["name"], row)
    return {row["name"]: best[row["name"]] for row in rows}


def targets(results: Figures) -> list[Target]:
    """Those that the measures in `results` decide."""
    return [*_against_peers(results), *_under_load(results), *_costs(results)]


def _ratio(figures: Figures, over: str, under: str, statistic: str = "p50_us") -> float:
    return float(figures[over][statistic] / figures[under][statistic])


def _by_size(results: Figures, measure: str) -> list[tuple[int, Figures]]:
    return [(int(size), figures) for size, figures in results.get(measure, {}).items()]


def _against_peers(results: Figures) -> Iterator[Target]:
    for size, rows in results.get("recall", {}).items():
        size, best = int(size), best_settings(rows)
        at = f"at {size:,}"
        yield Target(f"agreement with exact {at}", best[OURS]["recall"], "at least", RECALL_TARGET)
        if HYBRID in best and size in _OVER_HYBRID:
            speedup = _ratio(best, HYBRID, OURS)
            yield Target(
                f"speed over the hybrid stack {at}", speedup, "at least", _OVER_HYBRID[size]
            )
        rivals = [
            name
            for name, row in best.items()
            if name not in (OURS, HYBRID) and row["recall"] >= RECALL_TARGET
        ]
        if rivals and size in _OF_VECTOR_ONLY:
            fastest = min(rivals, key=lambda name: best[name]["p50_us"])
            what = f"time over the fastest vector-only peer ({fastest}) {at}"
            yield Target(what, _ratio(best, OURS, fastest), *_OF_VECTOR_ONLY[size])


def _under_load(results: Figures) -> Iterator[Target]:
    for size, times in _by_size(results, "long"):
        what = f"a 500-word query over a question at {size:,}"
        yield Target(what, _ratio(times, "long", "question"), "at most", 15)
    for size, times in _by_size(results, "after-write"):
        for percentile in ("p50", "p99"):
            what = f"a recall after a write over a steady one at {size:,}, {percentile}"
            ratio = _ratio(times, "after write", "steady", f"{percentile}_us")
            yield Target(what, ratio, "at most", 1.5)
    if rates := results.get("threads", {}).get("100000"):
        gain = rates["two_per_second"] / rates["one_per_second"]
        yield Target("throughput of two threads over one at 100,000", gain, "at least", 1.7)


def _costs(results: Figures) -> Iterator[Target]:
    if times := results.get("write"):
        sizes = [name for name in times if name != BARE_INSERT]
        for size in sizes:
            what = f"`write` over a bare SQLite insert at {int(size):,}"
            yield Target(what, _ratio(times, size, BARE_INSERT), "at most", 4)
        if len(sizes) > 1:
            what = f"`write` at {int(sizes[-1]):,} over `write` at {int(sizes[0]):,}"
            yield Target(what, _ratio(times, sizes[-1], sizes[0]), "at most", 1.25)
    if opened := results.get("open", {}).get("1000000"):
        share = opened["open_seconds"] / opened["rebuild_seconds"]
        yield Target("open and first recall over a rebuild at 1,000,000", share, "under", 0.1)
        share = opened["resident_bytes"] / opened["float32_bytes"]
        yield Target("resident memory over the float32 vectors at 1,000,000", share, "at most", 0.5)
    if imports := results.get("import"):
        ratio = imports["rankledger_seconds"] / imports["numpy_seconds"]
        yield Target("`import rankledger` over `import numpy`", ratio, "at most", 2)
