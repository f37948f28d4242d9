"""Logs grow, break, fork and go back, and notes are edited."""

import json

import pytest
from agent_logs import (
    ASKED,
    CLAUDE_CODE,
    CODEX,
    DONE,
    FOUND,
    INJECTED,
    OPENCODE,
    ORDERED,
    STORIES,
    UNDONE,
    claude_line,
    codex_line,
    codex_message,
    content_of,
    tool_result,
    tool_use,
)
from log_parts import json_lines, read

from rankledger.errors import InputError
from rankledger.ledger import store_of
from rankledger.transfer import import_file
from rankledger.transfer.records import digest

LINE_LOGS = ["claude.jsonl", "codex.jsonl", "pi.jsonl", "gemini.jsonl"]


@pytest.fixture
def ledger(new_ledger):
    with new_ledger() as ledger:
        yield ledger


@pytest.fixture
def add(ledger, tmp_path):
    def add(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_file(ledger, path, **options)

    return add


def active(ledger):
    return [entry.text for entry in ledger.entries(status="active")]


def story(name):
    return [text for _, text in read(content_of(name), name)]


@pytest.mark.parametrize("name", STORIES)
def test_a_second_import_adds_nothing(ledger, add, name):
    assert add(name, content_of(name)).added == 5
    again = add(name, content_of(name))
    assert (again.added, again.skipped, again.withdrawn) == (0, 5, 0)


@pytest.mark.parametrize("name", LINE_LOGS)
def test_a_live_log_imported_at_any_byte_ends_as_if_imported_whole(ledger, add, name):
    content = content_of(name)
    for length in [*range(content.index("\n") + 1, len(content), 97), len(content)]:
        add(name, content[:length])
    assert sorted(active(ledger)) == sorted(story(name))


@pytest.mark.parametrize("name", LINE_LOGS)
@pytest.mark.parametrize("place", [0, 3, 99])
@pytest.mark.parametrize(
    "torn", [b'{"type": "user", "te', b'{"a": "\xe9\x98', b'{"a": tr', b"\0\0"]
)
def test_a_half_written_line_costs_that_line_and_a_warning(ledger, add, name, place, torn):
    lines = content_of(name).encode().splitlines()
    lines.insert(place, torn)
    [warning] = add(name, b"\n".join(lines)).warnings
    assert f"line {lines.index(torn) + 1} is half-written" in warning
    assert active(ledger) == story(name)


def test_plain_lines_may_be_cut_short_too_but_not_most_of_them(ledger, add):
    assert add("a.jsonl", '{"text": "a"}\n{"text": "b\n{"text": "c"}\n{"te').added == 2
    with pytest.raises(InputError, match="most of it is not valid JSON, from line 2"):
        add("b.jsonl", '{"text": "a"}\n' + '{"text": "cut short\n' * 9)


def test_a_message_in_a_second_file_or_twice_in_one_is_stored_once(ledger, add):
    add("first.jsonl", json_lines(CLAUDE_CODE[:7]))
    summary = add("resumed.jsonl", json_lines(CLAUDE_CODE[:7] + CLAUDE_CODE))
    assert (summary.added, summary.skipped, summary.left_out["repeated"]) == (2, 3, 6)
    assert active(ledger) == story("claude.jsonl")


def test_a_codex_fork_adds_only_what_is_its_own(ledger, add):
    add("parent.jsonl", json_lines(CODEX))
    fork = [codex_line("session_meta", id="fork", forked_from_id="kiln"), *CODEX[:9]]
    assert add("fork.jsonl", json_lines([*fork, codex_message("user", "And the door?")])).added == 1


def test_a_branch_that_is_left_is_withdrawn_and_may_come_back(ledger, add):
    lines = [claude_line(1, None, "assistant", FOUND), claude_line(2, 1, "user", UNDONE)]
    add("s.jsonl", json_lines(lines))
    lines.append(claude_line(3, 1, "user", ORDERED))
    assert add("s.jsonl", json_lines(lines)).withdrawn == 1
    assert active(ledger) == [FOUND, ORDERED]
    lines.append(claude_line(4, 2, "assistant", DONE))
    for _ in range(2):
        add("s.jsonl", json_lines(lines))
        assert active(ledger) == [FOUND, UNDONE, DONE]


def test_a_call_that_is_answered_much_later_is_one_entry(ledger, add):
    between = [claude_line(2, None, "user", f"Note {n}", uuid=f"n{n}") for n in range(200)]
    lines = [claude_line(1, None, "assistant", tool_use("t")), *between]
    add("s.jsonl", json_lines([*lines, claude_line(3, 1, "user", tool_result("t", "late"))]))
    assert len(ledger) == 201 and active(ledger)[-1].endswith("}\nlate")


def test_a_note_that_is_removed_no_longer_holds_until_it_is_back(ledger, add):
    for notes in (["glaze", "fire"], ["fire", "cool"], ["glaze"], ["glaze"], ["fire", "glaze"], []):
        add("NOTES.md", "".join(f"- {note}\n" for note in notes))
        assert sorted(active(ledger)) == sorted(f"- {note}" for note in notes)


def test_an_edit_touches_nothing_but_that_files_notes(ledger, add):
    add("a/NOTES.md", "- shared\n- only in a\n")
    add("b/NOTES.md", "- shared\n- only in b\n")
    ledger.write("by hand", run="NOTES", step=3)
    add("a/NOTES.md", "- new in a\n")
    assert active(ledger) == ["- shared", "- only in b", "by hand", "- new in a"]


def as_released(ledger, run, *records):
    """Writes (position, source, text, time) under the origins that version 0.1 gave them."""
    for step, (position, source, text, time) in enumerate(records):
        origin = digest(position, run, text, None, None, None, source, time)
        fields = {"text": text, "run": run, "source": source, "time": time, "step": step}
        store_of(ledger).write_new([fields], [origin])


def test_a_chat_that_the_first_release_imported_is_not_doubled(ledger, add):
    call = {"id": "t", "function": {"name": "ls", "arguments": '{\n "all":true\n}'}}
    chat = [
        {"role": "human", "content": ASKED, "timestamp": "2026-06-09"},
        {"role": "assistant", "content": "<think>hm</think>Looking.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "t", "content": "kiln.ini"},
    ]
    as_released(
        ledger,
        "chat",
        ("0.0", "user", ASKED, "2026-06-09"),
        ("1.0", "assistant", "Looking.", None),
        ("1.1", "tool:ls", 'ls: { "all":true }\nkiln.ini', None),
    )
    assert add("chat.json", json.dumps(chat)).added == 0


def test_what_the_first_release_misread_is_replaced_and_the_rest_stays(ledger, add):
    lines = [claude_line(1, None, "user", INJECTED, isMeta=True), claude_line(2, 1, "user", ASKED)]
    times = [line["timestamp"] for line in lines]
    as_released(ledger, "s", ("0.0", "user", INJECTED, times[0]), ("1.0", "user", ASKED, times[1]))
    ledger.write("by hand", run="s")
    for _ in range(2):
        add("s.jsonl", json_lines([*lines, claude_line(3, 2, "assistant", FOUND)]))
        assert active(ledger) == [ASKED, "by hand", FOUND]


def test_notes_that_the_first_release_imported_can_be_edited(ledger, add):
    as_released(ledger, "n", ("copy 1", None, "glaze", None), ("copy 1", None, "fire", None))
    add("n.txt", "fire\ncool\n")
    assert active(ledger) == ["fire", "cool"]


def test_a_message_that_stands_is_not_undone_with_a_copy_of_it(ledger, tmp_path):
    messages = OPENCODE["messages"]
    log = tmp_path / "opencode.json"
    log.write_text(json.dumps(OPENCODE | {"messages": [*messages, messages[0]]}))
    ledger.import_file(log)
    entries = ledger.entries()
    assert (entries[0].text, entries[0].status) == (ASKED, "active")
    assert ledger.import_file(log).added == 0 and ledger.entries() == entries
