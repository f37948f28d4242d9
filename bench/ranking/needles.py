"""One line in a long tool output, among short notes that share some of its words."""

from __future__ import annotations

import random

from rankledger.eval.history import History, Question, Step

# The line, its question, and two notes that each have a part of the question.
_NEEDLES = (
    ("the signing key expires on 9 May", "when does the signing key expire?",
     "Ana is signing the lease on Monday", "Sessions expire after a day"),
    ("disk quota exceeded on volume archive", "which volume exceeded its quota?",
     "The volume of traffic doubled", "Each team gets a quota of 40 builds"),
    ("replica lag reached 95 seconds", "how bad was the replica lag?",
     "We ordered a replica of the test rig", "The editor has some lag on Windows"),
    ("rollback needs approval from Imani", "who approves a rollback?",
     "The budget was approved by Lars", "Wrote a guide to the rollback script"),
    ("the license server listens on port 2701", "port of the license server",
     "The web server uses port 443", "Added a license file"),
    ("checksum mismatch in shard 14", "which shard had a bad checksum?",
     "A shard holds 2 GB at most", "Sped up the checksum routine"),
    ("the nightly export skips archived orders", "what does the nightly export skip?",
     "The nightly build is green", "Fixed a typo in the export docs"),
    ("the backup password is kept in the red safe", "where is the backup password?",
     "The backup ran for 3 hours", "Users can reset a password by mail"),
)  # fmt: skip
_LOG_LINES = (
    "worker {few} finished batch {number} without errors",
    "GET /api/items/{number} 200 {few}ms",
    "compiling module_{number}.o ({few} warnings suppressed)",
    "test_case_{number} ... ok",
)
_LINES_A_LOG = 60


def needle_histories() -> list[History]:
    return [_history(seed) for seed in range(6)]


def _history(seed: int) -> History:
    chance = random.Random(seed)
    pairs = []
    for needle, question, *notes in chance.sample(_NEEDLES, 2 + seed):
        wording = chance.choice(_LOG_LINES)
        lines = [wording.format(few=chance.randrange(9), number=n) for n in range(_LINES_A_LOG)]
        lines.insert(chance.randrange(_LINES_A_LOG // 2, _LINES_A_LOG + 1), f"WARNING: {needle}")
        pairs += [("\n".join(lines), question), *((note, "") for note in notes)]
    chance.shuffle(pairs)
    return History(
        f"needles-{seed}",
        tuple(Step(number, text) for number, (text, _) in enumerate(pairs)),
        tuple(Question(text, evidence=(n,)) for n, (_, text) in enumerate(pairs) if text),
        k=1,
    )
