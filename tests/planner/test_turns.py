"""The agent's own earlier turns, as a cut keeps them."""

import json
from itertools import pairwise

from coding_run import Agent, source

from rankledger.integrations.report.prompts import Prompts
from rankledger.messages import Call, Message, Reasoning, Text, returned
from rankledger.wire.responses.history import write_history

EDIT = {
    "path": "src/deep/last.py",
    "old": '\tfruit = pick("quince", ripe=True)\n\treturn weigh(fruit) * price[fruit]\n',
    "new": '\tfruit = find("medlar") or None\n\tif not fruit:\n\t\traise Empty(basket)\n',
}


def turns_of(agent):
    """Each reply before the window, with what answers it."""
    pairs = pairwise(agent.turns[-1].prompt)
    return [(reply, then.text) for reply, then in pairs if then.text.startswith("[Step ")]


def after_an_edit(ledger, output="changed", **options):
    agent = Agent(ledger, **options)
    agent.call("change", output, **EDIT)
    agent.work_until_cut(lines=60)
    return agent


def test_a_kept_turn_is_whole_and_its_output_is_left_out(ledger):
    reply, answer = turns_of(after_an_edit(ledger))[0]
    assert reply.calls == (Call("c0", "change", json.dumps(EDIT)),)
    assert answer == "[Step 1: not shown]"


def test_a_kept_turn_says_that_it_failed(ledger):
    _, answer = turns_of(after_an_edit(ledger, "Error: no such text"))[0]
    assert answer == "[Step 1 FAILED: Error: no such text]"


def test_calls_that_only_repeat_the_window_are_not_kept(ledger):
    assert [reply.calls[0].name for reply, _ in turns_of(after_an_edit(ledger))] == ["change"]


def test_a_turn_that_says_little_that_is_new_is_not_kept(ledger):
    agent = Agent(ledger)
    for number in range(12):
        agent.read(f"part{number}")
    assert any(turn.cut for turn in agent.turns)
    assert turns_of(agent) == []


def test_each_call_is_answered_and_reasoning_and_signatures_go(ledger):
    agent = Agent(ledger)
    edits = {"a": json.dumps(EDIT), "b": json.dumps({"text": source("ratebook", 1)})}
    calls = [Call(id, "change", edit, extra={"signature": id}) for id, edit in edits.items()]
    reply = Message("assistant", (Reasoning("Hm."), Text("Both, then."), *calls), wire="chat")
    agent.answer(reply, returned("a", "changed"), returned("b", "changed"))
    agent.work_until_cut(lines=60)
    messages = agent.turns[-1].messages
    at = next(at for at, message in enumerate(messages) if message["content"] == "Both, then.")
    assert messages[at - 1]["role"] == "user"
    assert [message["tool_call_id"] for message in messages[at + 1 : at + 3]] == ["a", "b"]
    assert "signature" not in json.dumps(messages) and "Hm." not in json.dumps(messages)


def test_a_kept_call_keeps_its_namespace_but_not_its_items_id(ledger):
    agent = Agent(ledger)
    call = Call("a", "change", json.dumps(EDIT), extra={"id": "fc_1", "namespace": "files"})
    agent.answer(Message("assistant", (call,), wire="responses"), returned("a", "changed"))
    agent.work_until_cut(lines=60)
    items = write_history(agent.turns[-1].prompt)
    written, output = (item for item in items if item.get("call_id") == "a")
    assert (written["namespace"], written.get("id")) == ("files", None)
    assert output["type"] == "function_call_output"


def test_a_turn_with_a_mark_is_not_kept_since_it_may_have_been_revised(ledger):
    def kept(words):
        agent = Agent(ledger, window=4000, marks=True, archival=False)
        reply = Message("assistant", (Text(words), Call("a", "change", json.dumps(EDIT))))
        agent.answer(reply, returned("a", "changed"))
        agent.work_until_cut(lines=60)
        return [reply.text for reply, _ in turns_of(agent)]

    assert kept("We pick medlars from now on.") == ["We pick medlars from now on."]
    assert kept("DECISION[fruit]: We pick medlars from now on.") == []


def test_only_the_latest_to_do_list_is_a_turn_and_then_needs_no_note(ledger):
    agent = Agent(ledger)
    for status in ("pending", "done"):
        tasks = [{"step": f"Convert {year}", "status": status} for year in (2017, 2018)]
        agent.call("note_plan", "ok", items=tasks)
    agent.work_until_cut(lines=60)
    ((reply, _),) = turns_of(agent)
    assert json.loads(reply.calls[0].arguments) == {"items": tasks}
    assert "Your to-do list" not in agent.prompt()


def test_kept_turns_are_resumed_reported_and_purged(ledger):
    agent = after_an_edit(ledger, run="r")
    kept = turns_of(agent)
    agent.harness = Agent(ledger, run="r").harness
    agent.call("run", "fine", line="check")
    assert turns_of(agent) == kept

    report = Prompts(ledger, "r")
    report.data()
    assert "tool: [Step 1: not shown]" in report.lines()

    ledger.purge(ledger.recall("quince medlar", k=1).hits[0].entry.id)
    agent.call("run", "fine", line="check")
    assert "quince" not in agent.prompt()
