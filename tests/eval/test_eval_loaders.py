import json

import pytest

from rankledger.errors import InputError, StorageError
from rankledger.eval.history import Question, Step
from rankledger.eval.tasks import FROM_FILES
from rankledger.eval.tasks.own import load_own

STEPS = '{"text": "Use SQLite", "kind": "Decision", "key": "db"}\n{"text": "Café"}\n'
QUESTION = '{"question": "Which?", "answer": "SQLite", "evidence": 1}\n'


@pytest.mark.parametrize(
    ("task", "count", "k"),
    [("locomo", 382, 10), ("beam", 179, 10), ("ama", 51, 5), ("facts", 200, 1)],
)
def test_the_public_sets_have_their_published_counts(shared_data, task, count, k):
    histories = FROM_FILES[task](shared_data / task)
    assert sum(len(history.questions) for history in histories) == count
    assert {history.k for history in histories} == {k}
    assert all(question.evidence for history in histories for question in history.questions)
    assert not any("->->" in step.text for history in histories for step in history.steps)


@pytest.mark.parametrize("task", FROM_FILES)
def test_a_wrong_path_or_file_is_named(tmp_path, task):
    with pytest.raises(StorageError, match="nowhere does not exist"):
        FROM_FILES[task](tmp_path / "nowhere")
    with pytest.raises(InputError, match="holds no"):
        FROM_FILES[task](tmp_path)
    (tmp_path / "other.json").write_text('[{"a": 1}]')
    with pytest.raises((InputError, StorageError), match=r"other\.json|spider2lite_eval"):
        FROM_FILES[task](tmp_path / "other.json")


@pytest.mark.parametrize(
    "content",
    [
        STEPS + QUESTION,
        QUESTION + STEPS,
        "\ufeff" + (STEPS + "\n" + QUESTION).replace("\n", "\r\n"),
        STEPS + QUESTION.replace("1}", '["1"]}').strip(),
    ],
)
def test_own_files_as_users_save_them(tmp_path, content):
    (tmp_path / "mine.jsonl").write_bytes(content.encode())
    (history,) = load_own(tmp_path / "mine.jsonl")
    assert history.steps == (Step(1, "Use SQLite", "decision", "db"), Step(2, "Café"))
    assert history.questions == (Question("Which?", ("SQLite",), (1,)),)


def test_an_empty_step_keeps_its_number(tmp_path):
    (tmp_path / "mine.jsonl").write_text(
        '{"text": ""}\n{"text": "b"}\n{"question": "?", "answer": 1}'
    )
    assert load_own(tmp_path / "mine.jsonl")[0].steps == (Step(2, "b"),)


def test_own_runs_and_questions_may_be_separate_files(tmp_path):
    steps = [{"run": run, "step": 5, "text": run} for run in "ab"]
    (tmp_path / "steps.jsonl").write_text("\n".join(map(json.dumps, steps)))
    (tmp_path / "questions.jsonl").write_text('{"run": "b", "question": "?", "answer": 0}')
    (history,) = load_own(tmp_path)
    assert (history.name, history.steps) == ("b", (Step(5, "b"),))
    assert history.questions == (Question("?", ("0",), labelled=False),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"question": "?", "evidence": [9]}', "line 3: the run has no step 9"),
        ('{"question": "?", "evidence": [1.5]}', "line 3.*1.5 is not a whole number"),
        ('{"question": "?"}', "line 3.*needs an 'answer', 'evidence' or both"),
        ('{"question": "?", "answer": "a", "run": "x"}', "line 3: the run 'x' has no steps"),
        ('{"txet": "a"}', "line 3.*needs the field 'text'"),
        ('{"text": "a", "step": 1}', "line 3.*step 1 comes after step 2"),
        ('{"text": "a", "kind": "idea"}', "line 3.*the kind 'idea'"),
        ('{"text": "a"', "line 3: not one whole JSON object"),
    ],
)
def test_a_bad_own_line_is_named(tmp_path, line, message):
    (tmp_path / "mine.jsonl").write_text(STEPS + line, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_own(tmp_path / "mine.jsonl")
