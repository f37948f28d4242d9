"""The scenes that the review is fitted on, and those that it is measured on."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ranking.sets import SETS
from rankledger.eval.history import History

from .cases import fitted_topics, topics_in
from .scenes import Scene, scene_of, varied_scenes

_PUBLIC = ("locomo", "beam", "ama", "facts", "eviction")
_GENERATED = ("lookalikes", "needles")
_YOUNG_STEPS = 12
_YOUNG_RUNS = 15  # of each set
_OTHER_LINES = 200


def _foreign(name: str, history: History, histories: dict[str, list[History]]) -> list[str]:
    """Questions of other histories: of the same set, unless its histories share their subjects."""
    names = (
        [other for other in _PUBLIC if other != name] if name in ("facts", "eviction") else [name]
    )
    others = [other for some in names for other in histories[some] if other is not history]
    return [question.text for other in others for question in other.questions]


def _young(history: History, chance: random.Random) -> History:
    """A run that has only begun: one question's evidence among a few other steps."""
    question = chance.choice(history.questions)
    kept = {step.number for step in chance.sample(history.steps, _YOUNG_STEPS)}
    steps = tuple(step for step in history.steps if step.number in {*kept, *question.evidence})
    return replace(history, steps=steps, questions=(question,))


def public_scenes(data: Path) -> dict[str, list[Scene]]:
    chance = random.Random(0)
    histories = {name: SETS[name](data) for name in _PUBLIC}
    scenes: dict[str, list[Scene]] = {name: [] for name in (*_PUBLIC, "young runs")}
    for name, own in histories.items():
        for history in own:
            pool = _foreign(name, history, histories)
            absent = chance.sample(pool, min(len(pool), len(history.questions)))
            scenes[name].append(Scene(history, absent=tuple(absent)))
        for scene in chance.choices(scenes[name], k=_YOUNG_RUNS):
            begun = Scene(_young(scene.history, chance), absent=(chance.choice(scene.absent),))
            scenes["young runs"].append(begun)
    return scenes | {name: list(map(Scene, SETS[name](data))) for name in _GENERATED}


def fitted_scenes(others: Sequence[str]) -> dict[str, list[Scene]]:
    """By topic."""
    return {name: list(varied_scenes(cases, others)) for name, cases in fitted_topics().items()}


def held_out_scenes(name: str, others: Sequence[str]) -> list[Scene]:
    """A ledger holds one topic's cases. It is asked those of the next topic too, in vain."""
    topics = list(topics_in(name).values())
    return [
        scene_of(cases, others[:_OTHER_LINES], seed, noisy=False)._replace(
            absent=tuple(case.question for case in foreign[seed::4])
        )
        for cases, foreign in zip(topics, topics[1:] + topics[:1], strict=True)
        for seed in range(4)
    ]
