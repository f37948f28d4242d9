"""Fits the weights of the features, from the reasons that recalls give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rankledger import _core
from rankledger.embed import Embedder
from rankledger.eval.history import History

from .sets import ledger_of

Floats = NDArray[np.float64]

FOLDS = 3
ADJUSTMENTS = _core.FEATURES[len(_core.WEIGHTS) :]
_ADJUSTMENT_OF_NOTE = {
    "likely revised by": "revision",
    "rerun as": "rerun",
    "likely corrected by": "correction",
}
_CANDIDATES = 96
_SHRINKAGE = 0.004  # pulls every weight towards zero
_ABSENT = -1e4  # the score of a place that no candidate fills
_NUDGE = 1e-3  # puts one candidate just ahead of another
_MOST_STEPS = 30
_SETTLED_STEP = 0.02  # Newton's next step would be far below what rounding keeps.


@dataclass(frozen=True)
class Sample:
    """The questions of one set, each with its best candidates."""

    values: Floats
    """By question, candidate and feature: the feature's value before its weight."""
    review: Floats
    """By question, candidate and adjustment: what the review added. It is held fixed."""
    governed: NDArray[np.int64]
    """Rows of (question, candidate, the candidate that the review put ahead of it, adjustment)."""
    evidence: Floats
    """By question and candidate: the share of the question's evidence that it is."""
    folds: NDArray[np.int64]
    k: int
    importance: float
    sharpness: float
    """Scales the scores in the loss. Without it, a set with noisy labels would flatten the
    weights of the features that it uses, and one with clean labels would inflate its own."""

    def only(self, questions: NDArray[np.bool_]) -> Sample:
        """For fitting, which does not look at `governed`."""
        arrays = ("values", "review", "evidence", "folds")
        return replace(self, **{name: getattr(self, name)[questions] for name in arrays})

    def without(self, adjustment: str) -> Sample:
        dropped = ADJUSTMENTS.index(adjustment)
        review = self.review * (np.arange(len(ADJUSTMENTS)) != dropped)
        return replace(self, review=review, governed=self.governed[self.governed[:, 3] != dropped])

    def scores(self, weights: Floats) -> Floats:
        scores: Floats = self.values @ weights + self.review.sum(axis=2)
        return scores

    def recalls(self, weights: Floats) -> Floats:
        scores = self.scores(weights)
        questions, behind, ahead, _ = self.governed.T
        np.maximum.at(scores, (questions, ahead), scores[questions, behind] + _NUDGE)
        best = np.argsort(-scores, kind="stable")[:, : self.k]
        return np.minimum(1, np.take_along_axis(self.evidence, best, axis=1).sum(axis=1))


def collect(
    histories: Sequence[History],
    model: Embedder,
    weights: Floats,
    importance: float,
    sharpness: float,
) -> Sample:
    """`weights` are those that the extension was built with for this embedder."""
    folds = [index % FOLDS for index, h in enumerate(histories) for _ in h.questions]
    values = np.zeros((len(folds), _CANDIDATES, len(weights)))
    review = np.full((*values.shape[:2], len(ADJUSTMENTS)), _ABSENT)
    governed = []
    evidence = np.zeros(values.shape[:2])
    divisors = np.where(weights == 0, 1, weights)
    row = 0
    for history in histories:
        with ledger_of(history, model) as ledger:
            for question in history.questions:
                hits = ledger.recall(
                    question.text, k=_CANDIDATES, now=question.now, exact=True
                ).hits
                reasons = np.array([list(hit.reasons.values()) for hit in hits])
                values[row, : len(hits)] = reasons[:, : len(weights)] / divisors
                review[row, : len(hits)] = reasons[:, len(weights) :]
                places = {hit.entry.id: place for place, hit in enumerate(hits)}
                governed += [
                    (row, place, places[other], ADJUSTMENTS.index(_ADJUSTMENT_OF_NOTE[note]))
                    for place, hit in enumerate(hits)
                    for note, other in hit.notes
                    if places.get(other, place) < place
                ]
                evidence[row, : len(hits)] = [
                    question.evidence_recall([hit.entry.step]) for hit in hits
                ]
                row += 1
    pairs = np.array(governed, np.int64).reshape(-1, 4)
    k = histories[0].k
    return Sample(values, review, pairs, evidence, np.array(folds), k, importance, sharpness)


def fit(samples: Sequence[Sample], start: Floats, free: NDArray[np.bool_]) -> Floats:
    """Minimises the softmax cross-entropy of the evidence among the candidates, by Newton steps."""
    weights = start.copy()
    for _ in range(_MOST_STEPS):
        gradient = _SHRINKAGE * weights
        hessian = _SHRINKAGE * np.eye(len(weights))
        for sample in samples:
            its_gradient, its_hessian = _derivatives(sample, weights)
            gradient += its_gradient
            hessian += its_hessian
        step = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        largest = np.abs(step).max()
        weights[free] -= step / max(1, largest)
        if largest < _SETTLED_STEP:
            break
    return weights


def _derivatives(sample: Sample, weights: Floats) -> tuple[Floats, Floats]:
    scores = sample.scores(weights) * sample.sharpness
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    found = sample.evidence.sum(axis=1, keepdims=True)
    flat = sample.values.reshape(-1, len(weights))
    means = np.einsum("qc,qcf->qf", chances, sample.values)
    gradient = (chances * found - sample.evidence).ravel() @ flat
    hessian = (flat.T * (chances * found).ravel()) @ flat - (means * found).T @ means
    scale = sample.importance / len(scores) * sample.sharpness
    return scale * gradient, scale * sample.sharpness * hessian


def cross_validate(
    samples: Sequence[Sample], start: Floats, free: NDArray[np.bool_]
) -> list[float]:
    """Each set's recall, with every history scored by weights that were fitted without it."""
    totals = np.zeros(len(samples))
    for fold in range(FOLDS):
        weights = fit([sample.only(sample.folds != fold) for sample in samples], start, free)
        totals += [sample.recalls(weights)[sample.folds == fold].sum() for sample in samples]
    return [float(total / len(s.folds)) for total, s in zip(totals, samples, strict=True)]
