"""Profile ranking on this machine beside its peers. docs/benchmarks.md has the method."""

import os

# Libraries read these as they load, so they are set first.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
os.environ.update(NUMBA_NUM_THREADS="1", RANKLEDGER_THREADS="1")

import argparse
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rankledger.embed import SentenceModel
from suite import chart, costs, machine, recall, report, texts
from suite.corpus import Corpus, Source
from suite.timing import Figures, log

ROOT = Path(__file__).resolve().parents[1]
SIZES = [1_000, 10_000, 100_000, 1_000_000]


def measures(source: Source, args: argparse.Namespace) -> dict[str, Callable[[], Figures]]:
    corpora = [Corpus(source, size) for size in sorted(args.sizes)]
    middle = min(corpora, key=lambda corpus: abs(corpus.size - 100_000))
    rounds = args.rounds

    def at_each_size(measure: Callable[[Corpus], object]) -> Callable[[], Figures]:
        return lambda: {str(corpus.size): measure(corpus) for corpus in corpora}

    def beside_peers(corpus: Corpus) -> list[Figures]:
        peers = [] if args.no_peers else recall.all_peers(corpus)
        return recall.beside_peers(corpus, peers, rounds)

    return {
        "recall": at_each_size(beside_peers),
        "long": at_each_size(partial(recall.long_query, rounds=rounds)),
        "after-write": at_each_size(partial(recall.after_write, rounds=rounds)),
        "threads": lambda: {str(middle.size): recall.two_threads(middle, rounds)},
        "end-to-end": at_each_size(partial(recall.end_to_end, rounds=rounds)),
        "write": partial(costs.writes, corpora, rounds),
        "open": at_each_size(costs.opening),
        "import": partial(costs.importing, rounds),
        "kernels": partial(costs.kernels, middle, rounds),
        "splices": source.splice_fidelity,
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sizes", type=int, nargs="+", default=SIZES, metavar="N", help="entries in a ledger")
    add("--only", nargs="+", choices=report.MEASURES, help="take only these measures")
    add("--rounds", type=int, default=7, help="interleaved rounds of up to 200 calls (default 7)")
    add("--no-peers", action="store_true", help="time rankledger alone")
    add("--data", type=Path, help="the public data sets (default ../shared/data, else generated)")
    add("--cache", type=Path, default=ROOT / "build/bench/cache", help="vectors and indexes")
    add("--new-ledgers", action="store_true", help="write the cached ledgers again")
    add("--out", type=Path, default=ROOT / "build/bench", help="where speed.{md,json,png} go")
    add("--update", action="store_true", help="keep the results in --out that are not taken again")
    args = parser.parse_args()
    if min(args.sizes) < 100 or args.rounds < 1:
        parser.error("--sizes must be 100 or more, and --rounds 1 or more")
    if args.data and not (args.data / "locomo").is_dir():
        parser.error(f"{args.data} does not hold the data sets ama, beam, facts and locomo")
    return args


def open_source(args: argparse.Namespace) -> Source:
    data = args.data or ROOT.parent / "shared" / "data"
    if data.is_dir():
        return Source(args.cache / "public", partial(texts.public_texts, data), SentenceModel())
    return Source(args.cache / "generated", texts.generated_texts, SentenceModel())


def main() -> None:
    args = parse_arguments()
    source = open_source(args)
    for size in args.sizes:
        if args.new_ledgers:
            shutil.rmtree(source.folder / str(size) / "ledger", ignore_errors=True)
        Corpus(source, size).update_index()
    args.out.mkdir(parents=True, exist_ok=True)
    saved = args.out / "speed.json"
    results = json.loads(saved.read_text()) if args.update and saved.exists() else {}
    results["setup"] = machine.describe(source)
    for name, measure in measures(source, args).items():
        if name in (args.only or report.MEASURES):
            log(f"measuring {name}")
            results[name] = results.get(name, {}) | measure()
            saved.write_text(json.dumps(results, indent=1) + "\n")
    tables = report.markdown(results)
    (args.out / "speed.md").write_text(tables)
    if "recall" in results:
        chart.draw(results, args.out / "speed.png")
    print(tables)
    log(f"wrote {args.out}/speed.*")


if __name__ == "__main__":
    main()
