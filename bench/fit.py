"""Fits the weights in csrc/rank/features.h, and cross-validates them by history.

The candidates come from the built extension, so after a large change paste the weights in, build,
and fit again.
"""

from __future__ import annotations

import numpy as np

from ranking.fitting import ADJUSTMENTS, collect, cross_validate, fit
from ranking.sets import SETS, CachedModel, argument_parser, print_header, print_row
from rankledger import _core

# Each set's importance and sharpness: see Sample.
_TRAINING = {
    "locomo": (1.0, 1.0),
    "beam": (1.2, 0.9),
    "ama": (0.4, 0.55),
    "ama-unnamed": (0.3, 0.6),
    "facts": (0.4, 1.4),
    "eviction": (0.7, 1.3),
    "lookalikes": (0.4, 1.4),
    "needles": (0.3, 1.0),
}
_NOT_FITTED = ("named step",)  # It has to outweigh all the others together.


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--ablate", action="store_true", help="also refit without each feature")
    options = parser.parse_args()
    model = CachedModel(options.cache)
    samples = [collect(SETS[name](options.data), model, *how) for name, how in _TRAINING.items()]
    built = np.array(_core.WEIGHTS)
    names = np.array(_core.FEATURES[: len(built)])
    free = ~np.isin(names, _NOT_FITTED)
    fitted = fit(samples, built, free)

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
