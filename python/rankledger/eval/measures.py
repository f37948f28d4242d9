"""From the outcomes of questions to the measures of policies."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median, stdev
from typing import Any

from .outcome import Outcome

_Z95 = 1.96
_BASELINES = ("off", "vector")

Asked = Mapping[Any, Sequence[Outcome]]
"""A policy's outcomes by question: one for each seed that asked it."""


def measure_policies(policies: Mapping[str, Asked]) -> list[dict[str, Any]]:
    """A row for each policy. All of them were asked the same questions, by the same model."""
    scores = {name: _scores(asked) for name, asked in policies.items()}
    rows = []
    for name, asked in policies.items():
        outcomes = [outcome for repeats in asked.values() for outcome in repeats]
        row = {"policy": name, "n": len(asked), **_retrieval(outcomes)}
        if scores[name]:
            row |= _answers(outcomes) | _comparisons(scores[name], scores)
        row["categories"] = _by_category(outcomes)
        rows.append(row)
    return rows


def wilson_interval(share: float, n: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    z2 = _Z95**2
    centre = (share + z2 / (2 * n)) / (1 + z2 / n)
    half = _Z95 * math.sqrt(share * (1 - share) / n + z2 / (4 * n * n)) / (1 + z2 / n)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def _scores(asked: Asked) -> dict[Any, float]:
    """A question counts once however many seeds asked it, or intervals would be too narrow."""
    means = {key: _mean(outcome.correct for outcome in repeats) for key, repeats in asked.items()}
    return {key: mean for key, mean in means.items() if mean is not None}


def _retrieval(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "evidence_recall": _mean(outcome.evidence_recall for outcome in outcomes),
        "mrr": _mean(outcome.reciprocal_rank for outcome in outcomes),
        "stale_first": _mean(outcome.stale_first for outcome in outcomes),
        "irrelevant": _mean(outcome.irrelevant for outcome in outcomes),
        "injected_tokens": fmean(outcome.injected_tokens for outcome in outcomes),
        "latency_ms": 1000 * median(outcome.prepare_seconds for outcome in outcomes),
    }


def _answers(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    graded = [outcome for outcome in outcomes if outcome.correct is not None]
    correct = sum(bool(outcome.correct) for outcome in graded)
    tokens = sum(outcome.total_tokens or 0 for outcome in graded)
    misses = Counter(outcome.miss for outcome in graded)
    return {
        "answers": len(graded),
        "correct": correct,
        "total_tokens": tokens,
        "tokens_per_correct": tokens / correct if correct else None,
        "adherence": _mean(outcome.correct for outcome in graded if outcome.evidence_recall == 1),
        "retrieval_failures": misses["retrieval"],
        "utilization_failures": misses["utilization"],
        "failures": dict(Counter(outcome.failure for outcome in graded if outcome.failure)),
    }


def _comparisons(own: dict[Any, float], scores: dict[str, dict[Any, float]]) -> dict[str, Any]:
    success = fmean(own.values())
    row: dict[str, Any] = {"success": success, "interval": wilson_interval(success, len(own))}
    for baseline in _BASELINES:
        other = scores.get(baseline)
        row[f"versus_{baseline}"] = _paired_difference(own, other) if other else None
    row["gap_closed"] = None
    if scores.get("off") and scores.get("oracle"):
        floor, ceiling = fmean(scores["off"].values()), fmean(scores["oracle"].values())
        if ceiling > floor:
            row["gap_closed"] = (success - floor) / (ceiling - floor)
    return row


def _paired_difference(own: dict[Any, float], other: dict[Any, float]) -> dict[str, float | None]:
    differences = [own[key] - other[key] for key in own]
    n = len(differences)
    margin = _Z95 * stdev(differences) / math.sqrt(n) if n > 1 else None
    return {"difference": fmean(differences), "margin": margin}


def _by_category(outcomes: Sequence[Outcome]) -> dict[str, dict[str, Any]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.category].append(outcome)
    return {
        category: {
            "n": len(group),
            "evidence_recall": _mean(outcome.evidence_recall for outcome in group),
            "success": _mean(outcome.correct for outcome in group),
        }
        for category, group in sorted(groups.items())
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
