"""Notes that differ only in an identifier, a name or a number, which vectors tell apart badly."""

from __future__ import annotations

import itertools
import random

from rankledger.eval.history import History, Question, Step

_WORDINGS = (
    ("Request failed with ERR_{number} after {few} retries", "what happened with ERR_{number}?"),
    ("Ticket {number} is assigned to team {few}", "who has ticket {number}?"),
    ("Edited src/{area}/{part}_{number}.py, {few} lines", "changes to {part}_{number}.py"),
    ("parse_{area}_{part} returns {few} fields", "what does parse_{area}_{part} return?"),
    ("{name} wants {few} more seats on the {area} plan", "what did {name} order?"),
    ("Commit {commit} touches the {area} {part}", "revert {commit}"),
    ("The {area} {part} listens on port {number}", "port of the {area} {part}"),
    ("Run {number} reached an accuracy of 0.{few}", "how good was run {number}?"),
)
_AREAS = ("audit", "cache", "order", "user", "token", "report", "route", "mail")
_PARTS = ("reader", "writer", "loader", "queue", "store", "client", "parser")
_SYLLABLES = ("ka", "lo", "mi", "ren", "tor", "vi", "zu", "bel", "dra", "nos")
_NOTES_A_WORDING = 50


def lookalike_histories() -> list[History]:
    """One history for each wording alone, and three that mix them all."""
    alone = [_history(seed, (wording,), 10) for seed, wording in enumerate(_WORDINGS)]
    return alone + [_history(len(alone) + seed, _WORDINGS, 30) for seed in range(3)]


def _history(seed: int, wordings: tuple[tuple[str, str], ...], questions: int) -> History:
    chance = random.Random(seed)
    pairs = []
    for note, question in wordings:
        for (area, part), number, syllables in zip(
            chance.sample(list(itertools.product(_AREAS, _PARTS)), _NOTES_A_WORDING),
            chance.sample(range(4000, 4200), _NOTES_A_WORDING),
            chance.sample(list(itertools.product(_SYLLABLES, repeat=3)), _NOTES_A_WORDING),
            strict=True,
        ):
            fields = {
                "area": area,
                "part": part,
                "number": number,
                "few": chance.randrange(10, 100),
                "name": "".join(syllables).title(),
                "commit": f"{chance.getrandbits(28):07x}",
            }
            pairs.append((note.format(**fields), question.format(**fields)))
    chance.shuffle(pairs)
    asked = chance.sample(range(len(pairs)), questions)
    return History(
        f"lookalikes-{seed}",
        tuple(Step(number, note) for number, (note, _) in enumerate(pairs)),
        tuple(Question(pairs[number][1], evidence=(number,)) for number in asked),
        k=1,
    )
