"""Fits the weights in csrc/rank/weights.cpp for one embedder, and cross-validates them by history.

The candidates come from the built extension, so after a large change write the weights, build, and
fit again.
"""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from ranking.fitting import ADJUSTMENTS, Floats, collect, cross_validate, fit
from ranking.sets import EMBEDDERS, argument_parser, chosen_embedder, load, print_header, print_row
from rankledger import _core

_SOURCE = Path(__file__).parents[1] / "csrc" / "rank" / "weights.cpp"
# Each set's importance and sharpness: see Sample.
_TRAINING = {
    "locomo": (1.6, 1.0),
    "beam": (1.2, 0.9),
    "longmemeval": (0.6, 1.1),
    "ama": (0.4, 0.55),
    "ama-unnamed": (0.3, 0.6),
    "facts": (0.4, 1.4),
    "projects": (0.7, 1.0),
    "eviction": (0.7, 1.3),
    "lookalikes": (0.4, 1.4),
    "needles": (0.3, 1.0),
}
# These say what the sub-goal asks for outright, so they have to outweigh the rest.
# "Unrelated" only takes back what the priors gave.
_NOT_FITTED = ("exact words", "named step", "named time", "unrelated")


def write(names: list[str], weights: Floats, column: int) -> None:
    text = _SOURCE.read_text(encoding="utf-8")
    for name, weight in zip(names, weights, strict=True):
        start = rf'("{name}", \{{' + "[^,]+, " * column + ")"
        text = re.sub(start + "[^F]+", rf"\g<1>{weight:.2f}", text)
    _SOURCE.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--ablate", action="store_true", help="also refit without each feature")
    parser.add_argument("--write", action="store_true", help="put the weights into the source")
    options = parser.parse_args()
    embedder, column = chosen_embedder(options), EMBEDDERS.index(options.embedder)
    built = np.array(_core.WEIGHTS)[:, column]
    samples = [
        collect(load(name, options), embedder, built, *how) for name, how in _TRAINING.items()
    ]
    names = np.array(_core.FEATURES[: len(built)])
    free = ~np.isin(names, _NOT_FITTED)
    fitted = fit(samples, built, free)
    if options.write:
        write(names.tolist(), fitted, column)

    print_header("feature", "built", "fitted")
    for row in zip(names, built, fitted, strict=True):
        print_row(*row)
    print()
    print_header("weights", *_TRAINING)
    print_row("built", *(sample.recalls(built).mean() for sample in samples))
    print_row("fitted", *(sample.recalls(fitted).mean() for sample in samples))
    print_row("cross-validated", *cross_validate(samples, fitted, free))
    for name in names[free] if options.ablate else ():
        kept = names != name
        print_row(f"without {name}", *cross_validate(samples, fitted * kept, free & kept))
    for name in ADJUSTMENTS if options.ablate else ():
        lesser = [sample.without(name) for sample in samples]
        print_row(f"without {name}", *cross_validate(lesser, fitted, free))


if __name__ == "__main__":
    main()
