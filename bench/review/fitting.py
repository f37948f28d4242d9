"""Fits the models of csrc/review/fitted.h for one embedder, from what they saw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rankledger.embed import Embedder

from .asking import Asked, Judgement
from .cases import Case
from .networks import Array, Model, fit, one_of_each, yes_or_no
from .stances import STANCES

Sets = Mapping[str, Sequence[Asked]]
Odds = Mapping[str, Array]
"""The stances of the cases' texts, by a lexicon that has not seen them."""

# How much each set counts. The cases are what the models are for; the rest keep them harmless.
_SHARES = {"cases": 6, "eviction": 2.5, "locomo": 1.5, "facts": 1, "lookalikes": 1}
_SHARE_OF_OTHERS = 0.3
# An outdated fact is nearly as good a start as its revision, which the next pass finds from it.
_TARGET_OF_STALE = 0.7
_WORTH_OF_A_REVISION = 1.2
# Closing the gate on a question that memory can answer loses the answer. Opening it costs tokens.
_COST_OF_CLOSING = 2
# On wordings that it has not seen, the fitted standing outweighs a better match too readily.
_TRUST_IN_STANDING = 0.4
_STANDING_PENALTY, _REVISION_PENALTY, _GATE_PENALTY = 0.01, 0.006, 0.002
# The stances that each model's inputs start with: of its first text, and of its second.
_STANCES_SEEN = {
    "standing": (
        ("changes", "corrects", "settles", "tentative", "talks", "states"),
        ("settles", "talks", "asks about an event"),
    ),
    "revision": (("changes", "tentative", "states"), ("changes", "states")),
    "glance": (("changes", "states"), ("changes", "states")),
}
_SCORE_GAP = sum(map(len, _STANCES_SEEN["standing"]))  # its place in `StandingInputs`


def _share(name: str) -> float:
    return _SHARES.get(name, _SHARE_OF_OTHERS)


def _inputs(judgement: Judgement, first: str, second: str, odds: Odds) -> Array:
    """The lexicon is surer of the texts that it was fitted on than it will be of any other."""
    inputs = np.array(judgement.inputs, np.float32)
    start = 0
    for text, names in zip((first, second), _STANCES_SEEN[judgement.model], strict=True):
        if text in odds:
            inputs[start : start + len(names)] = odds[text][[*map(list(STANCES).index, names)]]
        start += len(names)
    return inputs


def fit_standing(sets: Sets, odds: Odds) -> Model:
    rows, groups, targets, worth = [], [], [], []
    for name, all_asked in sets.items():
        answerable = [asked for asked in all_asked if asked.question.evidence]
        for asked in answerable:
            question = asked.question
            wanted = dict.fromkeys(question.stale, _TARGET_OF_STALE)
            wanted |= dict.fromkeys(question.evidence, 1.0)
            seen = [(j, j.step) for j in asked.judgements if j.model == "standing" and j.step]
            target = np.array([wanted.get(step.number, 0) for _, step in seen])
            if target.any():
                rows += [_inputs(j, step.text, question.text, odds) for j, step in seen]
                groups += [groups[-1] + 1 if groups else 0] * len(seen)
                targets += list(target / target.sum())
                worth += [_share(name) / len(answerable)] * len(seen)
    inputs = np.array(rows)
    loss = one_of_each(np.array(groups), -inputs[:, _SCORE_GAP], np.array(targets), np.array(worth))
    return fit(inputs, loss, _STANDING_PENALTY).times(_TRUST_IN_STANDING)


def fit_revision(sets: Sets, odds: Odds, model: str) -> Model:
    """The model "revision", or "glance", which decides on the same pairs from less."""
    rows, labels, worth = [], [], []
    for name, all_asked in sets.items():
        answerable = [asked for asked in all_asked if asked.question.evidence]
        for asked in answerable:
            question = asked.question
            for judgement in asked.judgements:
                judge, later, earlier, _ = judgement
                if judge != model or later is None or earlier is None:
                    continue
                # Only of the entries that a question is about is it known what revises them.
                is_known = earlier.number in question.evidence + question.stale
                if not is_known and (name == "facts" or _is_revised(asked, earlier.number)):
                    continue
                if (later.number, earlier.number) in asked.scene.unlabelled:
                    continue
                revises = earlier.number in question.stale and later.number in question.evidence
                rows.append(_inputs(judgement, later.text, earlier.text, odds))
                labels.append(revises)
                weight = _WORTH_OF_A_REVISION if revises else 1 if is_known else 0.2
                worth.append(weight * _share(name) / len(answerable))
    return fit(np.array(rows), yes_or_no(np.array(labels), np.array(worth)), _REVISION_PENALTY)


def _is_revised(asked: Asked, step: int) -> bool:
    return any(step in question.stale for question in asked.scene.history.questions)


def fit_gate(sets: Sets) -> Model:
    """A logistic regression, in which every set weighs the same."""
    groups = defaultdict(list)
    for name, all_asked in sets.items():
        for asked in all_asked:
            seen = [j.inputs for j in asked.judgements if j.model == "gate"]
            groups[name, bool(asked.question.evidence)] += seen
    labels = np.array([opens for (_, opens), rows in groups.items() for _ in rows])
    sizes = np.array([len(rows) for rows in groups.values() for _ in rows])
    loss = yes_or_no(labels, np.where(labels, _COST_OF_CLOSING, 1) / sizes)
    inputs = np.array([row for rows in groups.values() for row in rows])
    return fit(inputs, loss, _GATE_PENALTY, hidden=False)


def typical_cosines(cases: Sequence[Case], model: Embedder) -> tuple[float, float]:
    """Of a question with any fact, and with its own."""
    questions = np.asarray(model.embed([case.question for case in cases]))
    cosines = questions @ np.asarray(model.embed([case.fact for case in cases])).T
    return float(np.median(cosines)), float(np.median(cosines.diagonal()))


def source(sets: Sets, odds: Odds, cosines: tuple[float, float]) -> str:
    """The contents of one of csrc/review/fitted_*.inc."""
    models = [fit_gate(sets), fit_standing(sets, odds)]
    models += [fit_revision(sets, odds, model) for model in ("revision", "glance")]
    fields = [*(f"{cosine:.3f}F" for cosine in cosines), *(model.source() for model in models)]
    return "// Written by bench/revisions.py: the fields of `Fitted`.\n" + ",\n".join(fields) + "\n"
