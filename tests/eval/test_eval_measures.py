import pytest
from scipy import stats

from rankledger.eval.grading import is_correct
from rankledger.eval.history import Question
from rankledger.eval.measures import measure_policies, wilson_interval
from rankledger.eval.outcome import Outcome


def asked(*seeds):
    """One string for each seed, with a 1 or a 0 for each question."""
    return {
        number: [Outcome("q", "", [], "", 0, 0.0, correct=m == "1", total_tokens=10) for m in marks]
        for number, marks in enumerate(zip(*seeds, strict=True))
    }


@pytest.mark.parametrize(("right", "n"), [(0, 10), (3, 10), (10, 10), (120, 240)])
def test_the_interval_is_scipys(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    assert wilson_interval(right / n, n) == pytest.approx(tuple(expected), abs=1e-4)


def test_differences_are_paired_and_the_gap_runs_from_off_to_oracle():
    marks = {"off": "10000000", "vector": "01110000", "ranked": "11110000", "oracle": "11111110"}
    off, _, ranked, oracle = measure_policies({name: asked(m) for name, m in marks.items()})
    margin = 1.96 * stats.sem([0, 1, 1, 1, 0, 0, 0, 0])
    assert ranked["versus_off"] == pytest.approx({"difference": 3 / 8, "margin": margin})
    assert ranked["versus_vector"]["difference"] == 1 / 8
    assert [row["gap_closed"] for row in (off, ranked, oracle)] == [0, 0.5, 1]
    assert (ranked["total_tokens"], ranked["tokens_per_correct"]) == (80, 20)


def test_repeating_a_question_does_not_narrow_the_interval():
    (once,) = measure_policies({"off": asked("1100")})
    (thrice,) = measure_policies({"off": asked("1100", "1100", "1100")})
    assert (thrice["n"], thrice["answers"], thrice["interval"]) == (4, 12, once["interval"])


def test_a_measure_without_its_baseline_or_its_divisor_is_none():
    (row,) = measure_policies({"ranked": asked("00")})
    assert row["versus_off"] is row["gap_closed"] is row["tokens_per_correct"] is None


@pytest.mark.parametrize(
    ("answer", "right", "rivals", "correct"),
    [
        ("It uses **postgres**.", "Postgres", ("SQLite",), True),
        ("Postgres, which replaced SQLite", "Postgres", ("SQLite",), True),
        ("SQLite or Postgres", "Postgres", ("SQLite",), False),
        ("120 days", "12", ("18",), False),
        ("12,000 years", "12000", ("64000",), True),
        ("4.5", "4", (), False),
        ("", "Postgres", (), False),
        ("May 2023", "7 May 2023", (), True),
        ("the queue", "The queue uses Postgres", (), False),
        ("住在南特。", "南特", (), True),
    ],
)
def test_grading(answer, right, rivals, correct):
    assert (
        is_correct(answer, Question("What does the queue use?", (right,), rivals=rivals)) is correct
    )
