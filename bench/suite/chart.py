"""Latency against size, for rankledger and each peer."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from .peers import HYBRID, RECALL_TARGET
from .recall import OURS
from .targets import best_settings
from .timing import Figures

_STYLES = {
    HYBRID: ("#d55e00", "s"),
    "faiss flat": ("#e69f00", "^"),
    "faiss SQ8": ("#cc79a7", "v"),
    "usearch HNSW": ("#777777", "P"),
    "turbovec": ("#009e73", "D"),
    OURS: ("#0060b0", "o"),
}


def draw(results: Figures, path: Path) -> None:
    by_size = {int(size): best_settings(rows) for size, rows in results["recall"].items()}
    figure = Figure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, (colour, marker) in _STYLES.items():
        rows = {size: best[name] for size, best in by_size.items() if name in best}
        if not rows:
            continue
        hybrid = name in (OURS, HYBRID)
        notes = [] if hybrid else ["vectors only"]
        notes += [
            f"recall {row['recall']:.3f} at {size:,}"
            for size, row in rows.items()
            if row["recall"] < RECALL_TARGET
        ]
        axes.loglog(
            list(rows),
            [row["p50_us"] for row in rows.values()],
            color=colour,
            marker=marker,
            linestyle="-" if hybrid else "--",
            linewidth=3 if name == OURS else 1.4,
            label=f"{name} ({'; '.join(notes)})" if notes else name,
        )
    axes.set_xticks(list(by_size), [f"{size:,}" for size in by_size])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(lambda us, _: f"{us / 1e3:g} ms" if us >= 1e3 else f"{us:g} µs")
    axes.set(xlabel="entries", ylabel="median time of one query")
    axes.set_title(f"Top 10 at 0.99 recall, one thread\n{results['setup']['cpu']}", size=11)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)
