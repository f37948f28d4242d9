"""Passages and questions: from the public data sets, or generated where those are absent."""

import random
from pathlib import Path

from rankledger import _core
from rankledger.eval.tasks.ama import load_ama
from rankledger.eval.tasks.beam import load_beam
from rankledger.eval.tasks.facts import load_facts
from rankledger.eval.tasks.locomo import load_locomo


def public_texts(folder: Path) -> tuple[list[str], list[str]]:
    """The distinct passages of every history, in order, and the distinct questions."""
    histories = [
        *load_ama(folder / "ama"),
        *load_ama(folder / "ama", named_steps=True),
        *load_beam(folder / "beam"),
        *load_facts(folder / "facts"),
        *load_locomo(folder / "locomo"),
    ]
    steps = [step.text for history in histories for step in history.steps]
    passages = [passage for step in steps for passage in _core.split_passages(step)]
    questions = [question.text for history in histories for question in history.questions]
    return list(dict.fromkeys(passages)), list(dict.fromkeys(questions))


_WORDS = {
    "part": "queue scheduler cache parser tokenizer gateway ledger exporter index migration "
    "dashboard billing crawler sandbox planner archive router backup sensor compiler",
    "metric": "latency throughput memory accuracy coverage cost uptime loss backlog variance",
    "fault": "timeout deadlock overflow regression leak mismatch crash stall corruption drift",
    "tool": "Postgres SQLite Redis Kafka Docker pytest NumPy Nginx Terraform Spark Rust Grafana",
    "place": "staging production Lisbon Osaka Nairobi laptop cluster nightly canary laboratory",
    "topic": "glaciers enzymes tariffs volcanoes vaccines sonnets orbits mortgages wetlands "
    "pottery elections turbines dialects harvests railways antibiotics comets chess",
    "moved": "rose fell doubled halved recovered stalled spiked settled",
}
_SENTENCES = [
    "The {part} failed in {place} with a {fault} after {number} requests.",
    "Decided to move the {part} to {tool}, because its {metric} {moved} by {number} percent.",
    "Running tests/{part}/test_{name}.py raised {name}Error at line {number}.",
    "The report on {topic} says that {metric} {moved} in {place} during week {number}.",
    "Set {name}_{metric} to {number} in the {tool} settings to avoid another {fault}.",
    "A survey of {topic} by the {name} group lists {number} sources and disputes the {metric}.",
    "Still open: does the {fault} in the {part} come from {tool} or from {name}?",
    "Searched the {place} logs for {name} and found {number} lines about the {part}.",
]
_QUESTIONS = [
    "Why did the {part} fail in {place}?",
    "What did we decide about {tool} and the {metric} of the {part}?",
    "Which test of the {part} raised {name}Error?",
    "What does the report on {topic} say about {metric} in {place}?",
    "How was the {fault} in the {part} avoided with {tool}?",
]


def generated_texts(passages: int = 10_000, questions: int = 1_000) -> tuple[list[str], list[str]]:
    """Notes of an imaginary agent. Names follow Zipf's law, so terms range from common to rare."""
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = ["".join(rng.choices(syllables, k=3)) for _ in range(20_000)]

    def fill(templates: list[str]) -> str:
        words = {slot: rng.choice(options.split()) for slot, options in _WORDS.items()}
        name = names[int(len(names) ** rng.random()) - 1]
        return rng.choice(templates).format(**words, name=name, number=rng.randrange(2, 500))

    notes = [" ".join(fill(_SENTENCES) for _ in range(rng.randint(1, 6))) for _ in range(passages)]
    return notes, list(dict.fromkeys(fill(_QUESTIONS) for _ in range(questions)))
