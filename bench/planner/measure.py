"""Served steps and prefill of each strategy, with the planner fitted on other runs.

python bench/planner/measure.py ../shared/data --chart docs/images/planner.png
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

from runs import TOKENIZER, Run, coding_runs, extra_runs

from fit import Labelled, fit, labelled
from rankledger.eval.replay.comparison import STRATEGIES, added, replay_each
from rankledger.eval.replay.scoring import Recording, Score
from rankledger.ledger import planning
from rankledger.ledger.tokens import token_counter


def folds(runs: list[Run], held_out: str) -> list[list[Run]]:
    """Runs are dealt into two folds, and projects into three. Each agent is a fold."""
    names = sorted({getattr(run, held_out) for run in runs})
    if held_out == "project":  # The largest go to different folds.
        names.sort(key=lambda name: -sum(len(r.messages) for r in runs if r.project == name))
    count = 2 if held_out == "name" else 3
    return [
        [run for run in runs if getattr(run, held_out) in names[n::count]] for n in range(count)
    ]


def unseen(examples: Labelled, fold: list[Run], held_out: str) -> Labelled:
    """An agent is held out with its projects, which another agent may have worked on too."""
    for field in ("agent", "project") if held_out == "agent" else (held_out,):
        tried = {getattr(run, field) for run in fold}
        examples = [pair for pair in examples if getattr(pair[0], field) not in tried]
    return examples


def measure(
    data: Path, windows: list[int], held_out: str, strategies
) -> dict[tuple, dict[str, Score]]:
    """By window and agent."""
    runs, count = coding_runs(data), token_counter(TOKENIZER)
    examples = labelled([*runs, *extra_runs(data)])
    scores = defaultdict(dict)
    for fold in folds(runs, held_out):
        with tempfile.TemporaryDirectory() as folder:
            model = fit(unseen(examples, fold, held_out), Path(folder, "model.json"))
            with mock.patch.object(planning, "SHIPPED_MODEL", model):
                for run in fold:
                    recording = Recording(run.messages, count)
                    for window in windows:
                        replays = replay_each(recording, window, strategies)
                        for key in ((window, "all"), (window, run.agent)):
                            scores[key] = added(scores[key], replays)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds runs/ and ama/")
    parser.add_argument("--windows", type=int, nargs="+", default=[16384, 8192, 32768])
    parser.add_argument("--held-out", choices=["agent", "project", "run"], default="agent")
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    parser.add_argument("--chart", type=Path, help="of the first window")
    args = parser.parse_args()
    held_out = "name" if args.held_out == "run" else args.held_out
    scores = measure(args.data, args.windows, held_out, args.strategies)
    for (window, agent), row in sorted(scores.items()):
        print(f"\nwindow {window}, {agent}")
        for name, score in row.items():
            print(
                f"  {name:26} served {score.served or 0:.4f} of {score.needy}  "
                f"prefill {score.prefill:5}  prompt {score.tokens:5}, at most {score.largest}"
            )
    if args.chart:
        from rankledger.eval.replay.chart import draw_chart

        draw_chart(scores[args.windows[0], "all"], args.windows[0], args.chart)


if __name__ == "__main__":
    main()
