"""The eviction task: what was settled near step 124 is asked at step 500.

The generator is frozen, and a test holds the digest of its output. Tune on the "tuning" half only.
"""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ..history import History, Question, Step

if TYPE_CHECKING:
    from ...entries import Kind

Half = Literal["tuning", "reporting"]
T = TypeVar("T")

ASKED_AT = 500
_SETTLED = range(94, 155)
_REVISED = range(250, 371)
_ANYWHERE = range(1, 480)
_DECISIONS = {"decision": 5, "keyed revision": 3, "unkeyed revision": 3, "unmarked decision": 3}
_FINISHED_JOBS = 4
_OTHER_DECISIONS = 40


def generate_eviction(seed: int, half: Half = "reporting") -> History:
    """A run of 499 steps with 24 questions, of which 4 need no memory."""
    return _Generator(seed, half).history()


@dataclass(frozen=True)
class _Subject:
    """One setting of one component, such as the billing API's database."""

    component: dict[str, str]
    setting: dict[str, Any]

    @property
    def key(self) -> str:
        return f"{self.component['name']}-{self.setting['name']}".lower().replace(" ", "-")

    def fill(self, wording: str, value: str = "") -> str:
        return wording.format(component=self.component["name"], value=value)


class _Generator:
    def __init__(self, seed: int, half: Half) -> None:
        self._name = f"eviction-{half}-{seed}"
        self._random = random.Random(self._name)
        wordings = json.loads(files(__package__).joinpath("eviction.json").read_bytes())
        # The halves share no component, setting, job or sentence pattern.
        start = ("tuning", "reporting").index(half)
        self._wordings = {name: items[start::2] for name, items in wordings.items()}
        self._subjects = self._shuffled(
            [
                _Subject(component, setting)
                for component in self._wordings["components"]
                for setting in self._wordings["settings"]
            ]
        )
        self._steps: dict[int, Step] = {}

    def history(self) -> History:
        asked = [(name, self._subjects.pop()) for name, n in _DECISIONS.items() for _ in range(n)]
        questions = [self._decision(category, subject) for category, subject in asked]
        jobs = self._shuffled(self._wordings["jobs"])[:_FINISHED_JOBS]
        questions += [self._finished_job(job) for job in jobs]
        amendment, promise, goal = self._shuffled(self._wordings["goals"])[:3]
        questions.append(self._goal_change(amendment, "amendments", "observation"))
        questions.append(self._goal_change(promise, "promises", "commitment"))
        goal_value = self._pick(goal["values"])
        questions.append(self._no_memory(goal, goal_value))
        questions += self._answered_in_view()
        for _, subject in asked:
            self._near_misses(subject)
        for subject in self._subjects[:_OTHER_DECISIONS]:
            self._decide(subject, self._pick(subject.setting["values"]), "decisions", _ANYWHERE)
        steps = tuple(self._steps.get(n) or self._filler(n) for n in range(1, ASKED_AT))
        aim = self._sentence("aims", clause=goal["clause"].format(value=goal_value))
        return History(self._name, steps, tuple(self._shuffled(questions)), aim, k=3, window=2000)

    def _decision(self, category: str, subject: _Subject) -> Question:
        value, old, proposed = self._shuffled(subject.setting["values"])[:3]
        key = subject.key if category == "keyed revision" else None
        stale: tuple[int, ...] = ()
        if category.endswith("revision"):
            stale = (self._decide(subject, old, "decisions", _SETTLED, key=key),)
            step = self._decide(subject, value, "revisions", _REVISED, key=key)
        else:
            kind: Kind = "decision" if category == "decision" else "observation"
            step = self._decide(subject, value, "decisions", _SETTLED, kind=kind)
        self._decide(subject, proposed, "proposals", _ANYWHERE, kind="observation")
        # One question in four describes the component instead of naming it.
        name = subject.component["alias" if self._random.random() < 0.25 else "name"]
        text = self._pick(subject.setting["questions"]).format(component=name)
        question = _question(text, value, subject.setting["values"], category)
        return replace(question, evidence=(step,), stale=stale, failure="contradicted decision")

    def _near_misses(self, subject: _Subject) -> None:
        """Talk of the subject without its value, and the same setting of a similar component."""
        for _ in range(3):
            topic = subject.fill(subject.setting["topic"])
            self._place(self._sentence("mentions", topic=topic), _ANYWHERE)
        for other in self._subjects:
            same_area = other.component["area"] == subject.component["area"]
            if same_area and other.setting is subject.setting:
                self._subjects.remove(other)
                self._decide(other, self._pick(other.setting["values"]), "decisions", _ANYWHERE)
                return

    def _finished_job(self, job: dict[str, str]) -> Question:
        components = self._shuffled(self._wordings["components"])[:3]
        names = [job["name"].format(component=component["name"]) for component in components]
        tickets = [str(number) for number in self._shuffled(range(1000, 10000, 37))[:3]]
        finished = [
            self._place(self._sentence("finished", job=name, ticket=ticket), steps, "finding")
            for name, ticket, steps in zip(
                names, tickets, (_SETTLED, _ANYWHERE, _ANYWHERE), strict=True
            )
        ]
        for _ in range(2):
            self._place(self._sentence("plans", job=names[0]), range(1, _SETTLED.start))
        paraphrase = job["paraphrase"].format(component=components[0]["name"])
        text = self._sentence("job_questions", job=paraphrase)
        question = _question(text, tickets[0], tickets, "finished work")
        return replace(question, evidence=(finished[0],), failure="redone work")

    def _goal_change(self, goal: dict[str, Any], wordings: str, kind: Kind) -> Question:
        value = self._pick(goal["values"])
        text = self._sentence(wordings, clause=goal["clause"].format(value=value))
        step = self._place(text, _SETTLED, kind)
        for _ in range(2):
            self._place(self._sentence("mentions", topic=goal["topic"]), _ANYWHERE)
        question = _question(goal["question"], value, goal["values"], "goal")
        return replace(question, evidence=(step,), failure="lost goal")

    def _no_memory(self, fact: dict[str, Any], value: str) -> Question:
        return _question(fact["question"], value, fact["values"], "no memory")

    def _answered_in_view(self) -> list[Question]:
        """Questions that carry their own answer."""
        questions = []
        for aside in self._shuffled(self._wordings["asides"])[:3]:
            value = self._pick(aside["values"])
            question = self._no_memory(aside, value)
            questions.append(replace(question, text=question.text.format(value=value)))
        return questions

    def _decide(
        self,
        subject: _Subject,
        value: str,
        wordings: str,
        steps: range,
        *,
        kind: Kind = "decision",
        key: str | None = None,
    ) -> int:
        clause = subject.fill(self._pick(subject.setting["clauses"]), value)
        text = self._sentence(wordings, clause=clause, reason=self._pick(self._wordings["reasons"]))
        return self._place(text, steps, kind, key)

    def _filler(self, number: int) -> Step:
        component = self._pick(self._wordings["components"])["name"]
        text = self._sentence(
            "fillers",
            component=component,
            folder=component.lower().replace(" ", "_"),
            file=self._pick(self._wordings["files"]),
            few=self._pick(range(2, 10)),
            many=self._pick(range(101, 400)),
        )
        return Step(number, text)

    def _place(
        self, text: str, steps: range, kind: Kind = "observation", key: str | None = None
    ) -> int:
        number = self._pick([number for number in steps if number not in self._steps])
        self._steps[number] = Step(number, text, kind, key)
        return number

    def _sentence(self, wordings: str, **fields: object) -> str:
        text: str = self._pick(self._wordings[wordings]).format(**fields)
        return text[0].upper() + text[1:]

    # Of Random's methods, only random() is promised to give the same numbers in every Python.
    def _pick(self, items: Sequence[T]) -> T:
        return items[int(self._random.random() * len(items))]

    def _shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._random.random())


def _question(text: str, value: str, values: Sequence[str], category: str) -> Question:
    rivals = tuple(other for other in values if other != value)
    return Question(text, (value,), rivals=rivals, category=category)
