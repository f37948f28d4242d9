"""How much prefill the prompt cache saves in a harness run on a real mlx-lm model.

The inputs are steps of a generated run, and the replies are the model's own. Some prompts are also
sent to a second copy of the model that reuses nothing, to compare the wait and the reply.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np

from rankledger import Harness, Ledger
from rankledger.eval.tasks.eviction import generate_eviction
from rankledger.integrations.model_wrapper import ModelWrapper
from rankledger.models import MLXModel, Reply
from rankledger.models.protocol import Message


class Recorder(ModelWrapper):
    def __init__(self, reusing: MLXModel, fresh: MLXModel, compare_every: int) -> None:
        super().__init__(reusing)
        self._fresh, self._compare_every = fresh, compare_every
        self.replies: list[Reply] = []
        self.comparisons: list[tuple[float, float, bool]] = []

    def generate(self, messages: Sequence[Message], **options: Any) -> Reply:
        started = time.perf_counter()
        reply = super().generate(messages, **options)
        answered = time.perf_counter()
        self.replies.append(reply)
        if len(self.replies) % self._compare_every == 0:
            same = self._fresh.generate(messages).text == reply.text
            self.comparisons.append((answered - started, time.perf_counter() - answered, same))
        return reply


def load(args: argparse.Namespace, cached_conversations: int) -> MLXModel:
    model = MLXModel(
        args.model,
        thinking=False,
        temperature=0,
        max_tokens=args.max_tokens,
        cached_conversations=cached_conversations,
    )
    if mx.default_device() == mx.cpu:  # There, MLX is many times slower in 16 bits.
        model._model.set_dtype(mx.float32)
        mx.eval(model._model.parameters())
    return model


def measure(args: argparse.Namespace) -> dict[str, Any]:
    recorder = Recorder(load(args, 1), load(args, 0), args.compare_every)
    history = generate_eviction(0, "tuning")
    with tempfile.TemporaryDirectory() as folder, Ledger(Path(folder, "run.ledger")) as ledger:
        harness = Harness(recorder, ledger, goal=history.goal, window=args.window)
        turns = [harness.step(step.text) for step in history.steps[: args.steps]]
    sent = np.array([reply.prompt_tokens for reply in recorder.replies])
    prefilled = sent - [reply.cached_tokens for reply in recorder.replies]
    with_reuse, without, same = np.array(recorder.comparisons).T
    return {
        "model": args.model,
        "window": args.window,
        "steps": len(turns),
        "steps with recall": sum(bool(turn.recall.hits) for turn in turns),
        "prompt tokens": int(sent.sum()),
        "prefilled tokens": int(prefilled.sum()),
        "saved": round(1 - prefilled.sum() / sent.sum(), 3),
        "prompt tokens p50": int(np.percentile(sent, 50)),
        "prefilled p50": int(np.percentile(prefilled, 50)),
        "prefilled p99": int(np.percentile(prefilled, 99)),
        "steps compared": len(same),
        "same reply": int(same.sum()),
        "seconds with reuse, p50": round(np.median(with_reuse), 2),
        "seconds without, p50": round(np.median(without), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--window", type=int, default=2048)
    parser.add_argument("--steps", type=int, default=100, help="at most 499")
    parser.add_argument("--max-tokens", type=int, default=8, help="the length of a reply")
    parser.add_argument("--compare-every", type=int, default=20, metavar="STEPS")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if not 1 <= args.compare_every <= args.steps <= 499:
        parser.error("1 <= --compare-every <= --steps <= 499 must hold")
    result = measure(args)
    table = "\n".join(f"{name:<26}{value}" for name, value in result.items())
    print(json.dumps(result, indent=2) if args.json else table)


if __name__ == "__main__":
    main()
