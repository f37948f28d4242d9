"""Measures how much of each question's evidence `Ledger.recall` returns, beside plain rankers."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from ranking.plain import PlainRankers
from ranking.sets import SETS, CachedModel, argument_parser, ledger_of, print_header, print_row
from rankledger import Ledger
from rankledger.eval.history import History

_AGREEMENT_AT = 10


def agreement(ledger: Ledger, question: str) -> float:
    """The share of the exact path's top ten that the default path returns too."""
    fast, exact = (
        {hit.entry.id for hit in ledger.recall(question, k=_AGREEMENT_AT, exact=exact).hits}
        for exact in (False, True)
    )
    return len(fast & exact) / len(exact)


def measure(histories: list[History], model: CachedModel) -> dict[str, list[list[float]]]:
    """A row for each question, by category: each ranker's recall, then the agreement."""
    rows = defaultdict(list)
    for history in histories:
        plain = PlainRankers(history, model)
        with ledger_of(history, model) as ledger:
            for question in history.questions:
                hits = ledger.recall(question.text, k=history.k).hits
                rankings = [*plain.rank(question.text, history.k), [hit.entry.step for hit in hits]]
                recalls = map(question.evidence_recall, rankings)
                rows[question.category].append([*recalls, agreement(ledger, question.text)])
    return rows


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--categories", action="store_true", help="a row for each question type")
    options = parser.parse_args()
    model = CachedModel(options.cache)
    print_header("set", "questions", "k", *PlainRankers.NAMES, "rankledger", "agrees with exact")
    for name in options.sets:
        histories = SETS[name](options.data)
        by_category = measure(histories, model)
        groups = {name: [row for rows in by_category.values() for row in rows]}
        if options.categories:
            groups |= {f"{name}: {key}": rows for key, rows in sorted(by_category.items()) if key}
        for label, rows in groups.items():
            print_row(label, len(rows), histories[0].k, *map(fmean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
