"""What a cut keeps, as the prompt shows it."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from coding_run import TASK, Agent, numbered, source

from rankledger.eval.replay.needs import text_of
from rankledger.ledger.planning import PlanModel, Voice
from rankledger.messages import Call, Message, said
from rankledger.plan.kept_pages import pages_of, written_call
from rankledger.plan.trail import failure, todo_list

NAMES = [f"{a}{b}" for a in ("rate", "tax", "mail", "user") for b in ("book", "list", "file")]


def kept_of(agent, step=-1):
    """The headings of the planner's notes, each with its lines."""
    sections = []
    for message in agent.turns[step].prompt:
        if message.role == "user":
            for part in re.split(r"(?m)^## ", message.text.partition("\n[The last")[0])[1:]:
                heading, *lines = part.removesuffix("\n").split("\n")
                sections.append((heading, lines))
    return sections


def test_kept_lines_are_verbatim_and_their_gaps_give_true_line_numbers(ledger):
    agent = Agent(ledger)
    for name in NAMES:
        agent.read(name)
    checked = 0
    for heading, lines in kept_of(agent):
        if found := re.search(r"view src/(\w+)\.py", heading):
            file, at = source(found[1]).split("\n"), 0
            for line in lines:
                if line.startswith("..."):
                    at = int(line[3:] or 1) - 1
                else:
                    assert line == file[at]
                    at, checked = at + 1, checked + 1
    assert checked > 15


def test_prompts_fit_and_only_grow_between_cuts(ledger):
    agent = Agent(ledger, window=5000)
    for name in NAMES * 3:
        agent.read(name)
    assert 3 <= sum(turn.cut for turn in agent.turns) <= 18
    assert 4000 < max(turn.tokens for turn in agent.turns) <= 5000
    for before, turn in pairwise(agent.turns):
        assert turn.cut or turn.prompt[: len(before.prompt)] == before.prompt
    # The lasting note outlives some cuts.
    assert any(t.cut and t.prompt[0] == b.prompt[0] for b, t in pairwise(agent.turns))


def test_what_the_latest_steps_point_at_is_kept(ledger):
    def prompt_after_looking_for(name):
        agent = Agent(ledger, window=4000, archival=False)
        for each in NAMES:
            agent.read(each)
        line = f"def {name}_step_3(rows, limit):"
        while len(agent.turns) < len(NAMES) + 2 or not agent.turns[-1].cut:
            found = f"src/{name}.py:13:{line}\n" + "nothing else matches in the tree\n" * 12
            agent.call("search", found, pattern=f"{name}_step_3", path=f"src/{name}.py")
        return agent.prompt()

    book, other = prompt_after_looking_for("taxbook"), prompt_after_looking_for("taxlist")
    assert "taxbook_size_3" in book and "taxlist_size_3" not in book
    assert "taxlist_size_3" in other and "taxbook_size_3" not in other


def test_a_tool_with_no_kept_turn_leaves_the_form_of_its_last_good_call(ledger):
    agent = Agent(ledger)
    agent.call("change", "ok", path="src/first.py", old="a", new="b")
    agent.call("change", "ok", path="src/deep/last.py", old='\tx = "1"\n' * 99, parts=[1, 2], n=3)
    agent.call("change", "Error: no such argument", file="src/wrong.py")
    for name in NAMES:
        agent.read(name)
    old = '\\tx = \\"1\\"\\n' * 8 + '\\tx = \\"1\\"...'
    example = (
        f'2. change {{"path": "src/deep/last.py", "old": "{old}", "parts": [1, "..."], "n": 3}}'
    )
    assert re.findall(r"(?m)^\d+\. \w+ \{.*", agent.prompt()) == [example]


def test_what_several_steps_show_of_a_file_is_under_one_title(ledger):
    agent = Agent(ledger, window=9000)
    for folder, name in [("a", "ratebook"), ("b", "taxbook"), ("a", "mailbook"), ("b", "userbook")]:
        agent.call("view", numbered(source(name, 2)), path=f"{folder}/index.py", part=name)
    agent.work_until_cut()
    sections = dict(kept_of(agent))
    calls = ["... 1. view a/index.py", "... 3. view a/index.py"]
    first = sections["a/index.py (maybe stale)"]
    assert [line for line in first if line.startswith("... ")] == calls
    assert first.index("def ratebook_step_0(rows, limit):") < first.index(calls[1])
    assert "def userbook_step_1(rows, limit):" in sections["b/index.py (maybe stale before step 4)"]


def test_with_a_goal_a_later_request_is_not_called_the_task(ledger):
    agent = Agent(ledger, goal=TASK, first="Go on.")
    agent.read("ratebook")
    agent.hear("Leave the credit notes in dollars, whatever their year.")
    for name in NAMES:
        agent.read(name)
    assert "Later, from the user:\n(step 3) Leave the credit notes" in agent.prompt()
    assert "The task, from the user" not in agent.prompt()


def test_an_instruction_is_never_cut_down_to_its_notice(ledger):
    agent = Agent(ledger, window=4000)
    for name in NAMES:
        agent.hear(f"Mind the {name} rules, " + "and all that follows from them, " * 6)
        agent.read(name)
    shown = re.findall(r"(?m)^\(step \d+\) (.*)", "\n".join(map(agent.prompt, range(24))))
    assert shown and all(line.startswith("Mind the ") for line in shown)


def test_a_view_of_a_file_that_was_edited_says_so(ledger):
    agent = Agent(ledger)
    agent.read("ratebook")
    agent.call("change", "ok", path="src/ratebook.py", old="limit", new="most")
    agent.work_until_cut()
    headings = [heading for heading, lines in kept_of(agent) if "def ratebook" in "".join(lines)]
    assert headings and all("maybe stale" in heading for heading in headings)


def test_a_view_that_was_read_again_is_dropped(ledger):
    agent = Agent(ledger)
    agent.read("ratebook")
    agent.read("ratebook", source("ratebook").replace("drops", "keeps").replace("size", "area"))
    agent.work_until_cut()
    assert "ratebook_area_" in agent.prompt()
    assert "drops" not in agent.prompt() and "ratebook_size_" not in agent.prompt()


def test_a_note_that_stays_is_corrected_by_the_next(ledger):
    agent = Agent(ledger)
    agent.read("ratebook")
    agent.work_until_cut()
    assert "stale" not in agent.prompt()
    agent.call("change", "ok", path="src/ratebook.py", old="limit", new="most")
    agent.work_until_cut()
    assert re.search(r"ratebook\.py \(maybe stale|maybe stale above: ratebook\.py", agent.prompt())


def test_the_agent_keeps_its_bearings_and_the_task_is_shown_once(ledger):
    agent = Agent(ledger, window=4000)
    tasks = [{"step": "Convert the old years", "status": "pending"}] * 2
    agent.call("note_plan", "ok", items=tasks)
    agent.hear("Leave the credit notes in dollars, whatever their year.")
    agent.call("run", "ModuleNotFoundError: No module named 'rates'", line="python convert.py")
    for name in NAMES:
        agent.read(name)
        agent.hear("ok, continue")
    assert all(TASK in agent.prompt(step) for step in range(len(agent.turns)))
    last_cut = max(step for step, turn in enumerate(agent.turns) if turn.cut)
    prompt = agent.prompt(last_cut)
    assert prompt.count(TASK) == 1
    assert "Leave the credit notes in dollars" in prompt
    assert "- [pending] Convert the old years" in prompt
    assert "run python convert.py FAILED: ModuleNotFoundError" in prompt


def test_a_long_output_keeps_its_ends_and_says_what_is_hidden(ledger):
    agent = Agent(ledger)
    agent.call("view", numbered(source("huge", 400)) + "\nthe very end", path="src/huge.py")
    agent.call("run", "ok", line="true")
    shown = agent.turns[-1].prompt[-1].text
    assert shown.startswith("def huge_step_0(") and "the very end" in shown
    assert re.search(r"\[\d+ characters not shown", shown) and agent.turns[-1].tokens <= 3000


def test_a_resumed_run_has_the_same_prompts(ledger):
    def last_prompts(run, resume_at):
        agent = Agent(ledger, run=run, archival=False)
        for at, name in enumerate(NAMES):
            if at == resume_at:
                agent.harness = Agent(ledger, run=run, archival=False).harness
            agent.read(name)
        return [list(map(text_of, turn.prompt)) for turn in agent.turns]

    assert last_prompts("whole", None) == last_prompts("resumed", 7)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "\n" * 9000,
        "x" * 9000,
        "日本語の行です。\n" * 400,
        "1:\n2:\n" * 900,
        "\ud800 a_b\n" * 900,
    ],
    ids=range(6),
)
def test_odd_outputs_never_overflow(ledger, output):
    agent = Agent(ledger, window=1200)
    for n in range(4):
        agent.call("view", output, path=f"src/{n}.py")
    assert max(turn.tokens for turn in agent.turns) <= 1200


@pytest.mark.parametrize(
    "reply",
    [
        "I look.\n```bash\ncat a/b.py\n```",
        "I look.\n<read>\ncat a/b.py\n</read>",
        "Action: cat a/b.py",
    ],
)
def test_a_call_in_plain_text_heads_its_output(reply):
    assert "cat a/b.py" in written_call(reply)
    (page,) = pages_of(said("user", "x = 1"), said("assistant", reply))
    assert (page.voice, page.files) == (Voice.OUTPUT, ("b.py",))


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("Process exited with code 2", "exited with code 2"),
        ("Exit code: 0\nfine", ""),
        ("a\nValueError: no rate", "ValueError: no rate"),
        ("ok\n" * 200 + "raise\nValueError: in the middle\n" + "ok\n" * 200, ""),
    ],
    ids=range(4),
)
def test_a_failure_is_told_from_the_ends_of_an_output(output, reason):
    assert failure(said("user", output)) == reason


def test_a_to_do_list_is_known_by_its_shape():
    assert todo_list(said("assistant", "- [x] read\n- [ ] fix")) == "- [x] read\n- [ ] fix"
    edits = Call("c", "edit", '{"edits": [{"old": "a b", "new": "c"}, {"old": "d", "new": "e"}]}')
    assert todo_list(Message("assistant", (edits,))) == ""


def test_a_model_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="fit it again"):
        PlanModel([([0.0], [0.0])], [([0.0], [0.0])])


def read_a_huge_file(ledger, run):
    agent = Agent(ledger, run=run, archival=False)
    agent.call("view", numbered(source("huge", 400)) + "\nthe very end", path="src/huge.py")
    agent.call("run", "ok", line="true")
    assert "the very end" in agent.turns[-1].prompt[-1].text
    return agent


def test_a_shortened_output_is_resumed_as_it_was_shown(ledger):
    whole, resumed = (read_a_huge_file(ledger, run) for run in ("whole", "resumed"))
    resumed.harness = Agent(ledger, run="resumed", archival=False).harness
    for agent in whole, resumed:
        agent.call("run", "ok", line="true")
        before, turn = agent.turns[-2:]
        assert turn.prompt[: len(before.prompt)] == before.prompt


def test_a_purge_reaches_what_was_shown_and_kept_of_a_shortened_output(ledger):
    agent = read_a_huge_file(ledger, "r")
    for name in NAMES:
        agent.read(name)
    (output,) = (entry for entry in ledger.entries() if "huge_step_0" in entry.text)
    ledger.purge(output.id)
    files = Path(ledger.path).parent.iterdir()
    assert not any(b"huge_step_" in file.read_bytes() for file in files)
