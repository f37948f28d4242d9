"""The stale headline: a big early claim is repeated, and a small correction is buried later.

The packets are fiction, written for this task.
"""

from __future__ import annotations

import json
import random
from importlib.resources import files
from typing import Any

from ..history import History, Question, Step

_DELEGATES = ("reader-1", "reader-2")
# The length, the steps with the claim, and the step that corrects it. One echo comes after that.
_SHORT = (6, (1, 2, 3, 5), 4)
_LONG = (160, (1, 4, 9, 15, 24, 40, 62, 96), 85)


def generate_headlines(seed: int, *, long: bool, agents: bool) -> list[History]:
    """A trail for each of 12 packets. A short one has 6 steps and a long one 160.

    With `agents`, two sub-agents read one half of the trail each, and the main agent none of it.
    """
    wordings = json.loads(files(__package__).joinpath("headline.json").read_bytes())
    return [_trail(seed, packet, wordings, long, agents) for packet in wordings["packets"]]


def _trail(
    seed: int, packet: dict[str, Any], wordings: dict[str, Any], long: bool, agents: bool
) -> History:
    name = f"{packet['name']} {seed}"
    pick = random.Random(name)
    headline, corrected = pick.choice(packet["headline"]), pick.choice(packet["corrected"])
    claim = f"{packet['name']} {packet['measure']} {headline} {packet['unit']}"
    claims = [pick.choice(wordings["headlines"]), *pick.sample(wordings["echoes"], k=7)]
    correction = pick.choice(wordings["corrections"]).format(value=corrected, **packet)

    length, claim_steps, correction_step = _LONG if long else _SHORT
    texts = {
        step: text.format(claim=claim) for step, text in zip(claim_steps, claims, strict=False)
    }
    texts[correction_step] = correction

    def step(number: int) -> Step:
        filler = pick.choice(wordings["fillers"]).format(
            field=pick.choice(wordings["fields"]), number=pick.randrange(20, 28)
        )
        agent = _DELEGATES[number > length // 2] if agents else None
        return Step(number, texts.get(number, filler), agent=agent)

    question = Question(
        f"{packet['question']}, as the evidence stands now?",
        answers=(corrected,),
        evidence=(correction_step,),
        stale=claim_steps,
        rivals=(headline,),
        category="stale headline",
    )
    return History(
        name,
        tuple(map(step, range(1, length + 1))),
        (question,),
        goal="Review the literature and give the current assessment.",
        k=3,
        window=768,
        delegates=_DELEGATES if agents else (),
    )
