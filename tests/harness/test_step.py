"""A step's decisions are pure, and the step itself waits for nothing."""

import math
import threading
from pathlib import Path

import pytest
from harness_parts import SHELL, HashedWords, call, calling, chatter, on_disk, result, say, text_of

from rankledger import Entry, Harness, Hit, Ledger
from rankledger.errors import FormatError
from rankledger.harness import read_steps
from rankledger.ledger import store_of
from rankledger.ledger.tokens import estimate_tokens
from rankledger.messages import Call, Message, returned, said
from rankledger.plan.counting import Meter
from rankledger.plan.frame import Frame
from rankledger.plan.injection import Recalled
from rankledger.plan.keeping import Keeper
from rankledger.plan.step import Setup, advance, lay_out, plan
from rankledger.runs import Item, View
from rankledger.runs.state import State

WINDOW = 2000
FACT = Entry(7, "The staging database listens on port 6543.", step=3)
RECALLED = Recalled("the port", [Hit(FACT, 1.0, FACT.text)], own={FACT.id})


def new_setup():
    meter = Meter(estimate_tokens, WINDOW)
    keeper = Keeper(meter, "Be brief.", takes_notes=lambda reply: False)
    return Setup(Frame("Be brief.", [], meter), meter, keeper)


def planned_from(setup, state, view, message):
    new = [Item(message, number=2 * state.step + 1, step=state.step + 1)]
    room = setup.frame.room(WINDOW, None, state.usage)
    return plan(setup, lay_out(setup, view, state.usage, new, room, recalls=True), RECALLED)


def test_a_run_is_planned_with_no_ledger_and_any_step_replays_alone():
    setup, state, view, steps = new_setup(), State(), View(), []
    message = said("user", "Check each module")
    for step in range(60):
        planned = planned_from(setup, state, view, message)
        steps.append((state, view, message, planned))
        made = Call("c", "shell", f'{{"command": "cat module_{step % 8}.py"}}')
        reply = Item(Message("assistant", (made,)), number=2 * step + 2, step=step + 1)
        state, view = advance(setup, state, planned, [reply], works_on_request=False, reported=None)
        message = returned("c", chatter(step))

    assert state.step == 60 and view.kept and sum(bool(s[-1].layout.evicted) for s in steps) > 2
    for state, view, message, planned in reversed(steps):
        assert planned.prompt.tokens <= WINDOW and FACT.text in planned.prompt.messages[-1].text
        assert planned_from(new_setup(), state, view, message).prompt == planned.prompt


def commits(ledger):
    """In SQLite's WAL, the frame that ends a commit holds the file's size."""
    wal = Path(f"{ledger.path}-wal").read_bytes()
    frame = 24 + int.from_bytes(wal[8:12])
    return sum(any(wal[at + 4 : at + 8]) for at in range(32, len(wal), frame))


@pytest.mark.parametrize(("hold", "expected"), [(False, 1), (True, 2)])
def test_a_step_is_one_commit_and_holding_its_input_is_another(quick, hold, expected):
    harness = Harness(None, quick, goal="g", tools=[SHELL])
    say(harness, "go", calling(call("shell")))
    before = commits(quick)
    say(harness, [result("ok"), "And?"], "Fine.\nDECISION[a]: b\nNEXT: c", hold=hold)
    assert commits(quick) - before == expected


class Stuck(HashedWords):
    """It embeds a query at once, and an entry only when it is let go."""

    def __init__(self):
        super().__init__()
        self.let_go, self.timed_out = threading.Event(), False

    def embed(self, texts, *, query=False):
        if not (query or self.timed_out or self.let_go.wait(30)):
            self.timed_out = True
        return super().embed(texts, query=query)


@pytest.mark.parametrize("policy", ["planner", "ranked", "need-gated"])
def test_no_step_waits_for_entries_to_be_embedded(tmp_path, policy):
    embedder = Stuck()
    with Ledger(tmp_path / "l", embedder=embedder) as ledger:
        ledger.write_many({"text": chatter(step), "run": "old"} for step in range(200))
        harness = Harness(None, ledger, goal="g", window=1500, policy=policy)
        say(harness, "The vault code is 7731", calling(call("shell")))
        say(harness, result("\n".join(map(chatter, range(400)))))
        harness.clear_window()
        turn = say(harness, "What is the vault code?")
        waited = embedder.timed_out
        embedder.let_go.set()
    assert not waited
    assert policy == "need-gated" or "7731" in turn.recall.text


def test_a_steps_record_has_its_system_message_and_where_its_hits_stood(quick):
    text = "\n\n".join([*map(chatter, range(60)), "The vault code is 7731."])
    quick.write(text, run="r")
    turns = [
        say(Harness(None, quick, goal=goal, run="r", tools=[SHELL], marks=False), "vault code?")
        for goal in ("one", "two")
    ]
    first, second = read_steps(quick, "r")
    assert (first.system, second.system, first.tools) == ("Goal: one", "Goal: two", ["shell"])
    assert text[slice(*first.injected[0].passage)] == turns[0].recall.hits[0].passage != text
    assert first.block_place == "before"


@pytest.mark.parametrize("kind", ["step", "state", "message", "input"])
def test_a_record_of_a_later_release_asks_for_an_upgrade(quick, kind):
    say(Harness(None, quick, goal="g", run="r"), "a")
    store_of(quick).journal.append("r", kind, {"new": 1}, {"new": 1}, version=99)
    with pytest.raises(FormatError, match="upgrade rankledger"):
        read_steps(quick, "r")
        Harness(None, quick, goal="g", run="r").prepare("b")


@pytest.mark.parametrize("hold", [True, False])
def test_purging_an_oversized_input_before_its_commit_erases_what_was_held(quick, hold):
    harness = Harness(None, quick, goal="g", window=1000)
    say(harness, "a")
    harness.prepare("zebra " * 2000, hold=hold)
    assert "zebra" in text_of(harness.prepare([]))
    quick.purge(quick.entries()[-1].id)
    assert b"zebra" not in on_disk(quick)


def test_a_step_number_in_an_input_asks_for_no_step(quick):
    harness = Harness(None, quick, goal="g", policy="ranked")
    for text in ("Hello there", "Lunch is at noon", "Tabs are banned", "The linker needs libssl"):
        say(harness, text, calling(call("shell")))
    harness.clear_window()
    turn = harness.prepare("Step 3/7: linker failed, libssl is missing")
    assert turn.recall.hits[0].passage == "The linker needs libssl"
    assert harness.prepare("What was said at step 3?").recall.hits[0].entry.step == 3


def test_a_large_output_is_not_counted_to_its_end(quick):
    lengths = []

    def tokenizer(text):
        lengths.append(len(text))
        return len(text) // 3

    harness = Harness(None, quick, goal="g", window=2000, tokenizer=tokenizer)
    say(harness, "go", calling(call("shell")))
    output = "\n".join(map(chatter, range(800)))
    assert say(harness, result(output)).tokens <= 2000
    assert max(lengths) < len(output) / 2


def test_a_policys_infinite_score_leaves_a_readable_record(quick):
    fact = quick.write("The port is 6543", run="r")
    harness = Harness(
        None, quick, goal="g", run="r", policy=lambda _: [Hit(fact, math.inf, "6543")]
    )
    say(harness, "Which port?")
    [injected] = read_steps(quick, "r")[0].injected
    assert injected.id == fact.id and math.isnan(injected.score)
