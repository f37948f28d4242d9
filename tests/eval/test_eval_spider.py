import csv
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from eval_parts import by_policy, read_outcomes

from rankledger.errors import InputError, StorageError
from rankledger.eval import evaluate
from rankledger.eval.sql.database import QueryError, run_query
from rankledger.eval.sql.matching import Gold, column_of
from rankledger.eval.tasks.spider import load_spider
from rankledger.models import Reply

# Rows that the samples lack, with which the publisher's gold query gives the gold result.
HELEN = """
INSERT INTO actor (actor_id, first_name, last_name) VALUES (9001, 'HELEN', 'VOIGHT');
INSERT INTO language (language_id, name) VALUES (9001, 'English');
INSERT INTO category (category_id, name) VALUES (9001, 'Children');
INSERT INTO film (film_id, language_id, release_year, rating, length)
    VALUES (9001, 9001, 2006, 'G', 90);
INSERT INTO film_actor (actor_id, film_id) VALUES (9001, 9001);
INSERT INTO film_category (film_id, category_id) VALUES (9001, 9001);
"""


def build_database(schema, path):
    with closing(sqlite3.connect(path)) as database, (schema / "DDL.csv").open() as tables:
        for table in csv.DictReader(tables):
            if (name := table["table_name"]).startswith("sqlite_"):
                continue
            database.execute(table["DDL"])
            for row in json.loads((schema / f"{name}.json").read_text())["sample_rows"]:
                marks = ", ".join("?" * len(row))
                database.execute(f"INSERT INTO {name} VALUES ({marks})", list(row.values()))
        if schema.name == "Pagila":
            database.executescript(HELEN)
        database.commit()


@pytest.fixture(scope="module")
def spider(shared_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("spider")
    for file in (shared_data / "spider2-lite").rglob("*.*"):
        copy = root / file.relative_to(shared_data / "spider2-lite")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    databases = root / "resource" / "databases"
    (databases / "spider2-localdb").mkdir()
    for schema in (databases / "sqlite").iterdir():
        build_database(schema, databases / "spider2-localdb" / f"{schema.name}.sqlite")
    return root


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "what? #1.sqlite"
    with closing(sqlite3.connect(path)) as opened:
        opened.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3)")
    return path


class Explorer:
    """Lists the tables, tries a write and a bad call, and then gives its one query."""

    name = "explorer"

    def __init__(self, query):
        self.query, self.results = query, set()

    def generate(self, messages, *, tools, **_):
        assert "run_sql" in [tool["function"]["name"] for tool in tools]
        results = [message["content"] for message in messages if message["role"] == "tool"]
        self.results.update(results)
        script = [
            '{"query": "SELECT name FROM sqlite_master"}',
            '{"query": "DROP TABLE actor"}',
            "{",
        ]
        if len(results) == len(script):
            return Reply(f"Here it is:\n```sql\n{self.query}\n```")
        function = {"name": "run_sql", "arguments": script[len(results)]}
        return Reply(
            "", tool_calls=[{"id": f"c{len(results)}", "type": "function", "function": function}]
        )


def test_an_agent_explores_and_is_graded_by_its_result(spider, tmp_path, minilm):
    model = Explorer((spider / "evaluation_suite/gold/sql/local038.sql").read_text())
    options = {"policies": ["off", "ranked"], "models": [model], "embedder": minilm}
    (ladder,) = evaluate([("spider", spider)], out=tmp_path, **options)
    assert (by_policy(ladder)["ranked"]["n"], by_policy(ladder)["ranked"]["correct"]) == (7, 1)
    assert {o["run"] for o in read_outcomes(tmp_path) if o["correct"]} == {"local038"}
    seen = "\n".join(model.results)
    assert all(
        part in seen for part in ("film_actor", "invoice_items", "read-only", "call run_sql")
    )


def test_every_gold_file_matches_itself(spider):
    problems = {problem.name: problem for problem in load_spider(spider)}
    assert len(problems) == 7
    for file in (spider / "evaluation_suite/gold/exec_result").iterdir():
        _, *rows = csv.reader(file.read_text().splitlines())
        golds = problems[file.stem.partition("_")[0]].golds
        assert any(gold.matches(rows[::-1]) for gold in golds)
        assert not any(gold.matches(rows[1:]) for gold in golds)


def test_condition_columns_may_be_one_list_for_each_gold_file(spider, tmp_path):
    root = shutil.copytree(spider, tmp_path / "copy")
    rules = root / "evaluation_suite/gold/spider2lite_eval.jsonl"
    rules.write_text(rules.read_text().replace("[]", "[[0], [0, 1]]", 1))
    golds = load_spider(root)[0].golds
    assert [gold.columns for gold in golds] == [(("HELEN VOIGHT",),), (("HELEN",), ("VOIGHT",))]


def test_a_gold_file_saved_with_semicolons_is_refused(spider, tmp_path):
    root = shutil.copytree(spider, tmp_path / "copy")
    (root / "evaluation_suite/gold/exec_result/local054_a.csv").write_text("a;b\nHugh;0.99\n")
    with pytest.raises(InputError, match=r"local054_a\.csv.*separated by commas"):
        load_spider(root)


def test_what_is_missing_is_named(shared_data, tmp_path):
    task = [("spider", shared_data / "spider2-lite")]
    with pytest.raises(InputError, match="needs a model"):
        evaluate(task, out=tmp_path)
    with pytest.raises(StorageError, match=r"Pagila\.sqlite does not exist.*separate download"):
        evaluate(task, out=tmp_path, models=[Explorer("")])


@pytest.mark.parametrize(
    ("gold", "rows", "ignore_order", "right"),
    [
        ([["1.5", "2"]], [(1.509,), (2,)], False, True),
        ([["1.5", "2"]], [(1.52,), (2,)], False, False),
        ([["1", "2"]], [(2,), (1,)], False, False),
        ([["9.999", "a", "20"]], [(20,), ("a",), (10,)], True, True),
        ([["", "0"]], [(0,), (None,)], False, True),
        ([["a"], ["1"]], [(1, "extra", "a")], False, True),
        ([["a"], ["1"]], [("a",)], False, False),
        ([["a"]], [("A",)], False, False),
        ([["a"]], [], True, False),
    ],
)
def test_execution_match(gold, rows, ignore_order, right):
    assert Gold(tuple(map(column_of, gold)), ignore_order).matches(rows) is right


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "CREATE TEMP TABLE u (n)",
        "ATTACH '{folder}/new.db' AS new",
        "VACUUM INTO '{folder}/copy.db'",
        "PRAGMA journal_mode=WAL",
        "UPDATE sqlite_master SET name = 'u'",
        "SELECT 1; DELETE FROM t",
        "SELECT zeroblob(1000000000)",
        "SELECT '\0'",
    ],
)
def test_the_tool_changes_nothing(database, sql):
    before = database.read_bytes()
    with pytest.raises(QueryError):
        run_query(database, sql.format(folder=database.parent), most_rows=10)
    assert database.read_bytes() == before
    assert list(database.parent.iterdir()) == [database]


def test_the_tool_reads_schemas(database):
    assert run_query(database, "PRAGMA table_info(t)", most_rows=5).rows[0][1] == "n"
    assert run_query(database, "SELECT name FROM pragma_table_info('t')", most_rows=5).rows == [
        ("n",)
    ]


def test_the_tool_limits_time_and_rows(database):
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    with pytest.raises(QueryError, match=r"more than 0\.05 seconds"):
        run_query(database, endless.format("count(*)"), most_rows=2, seconds=0.05)
    assert run_query(database, endless.format("n"), most_rows=2) == (["n"], [(1,), (2,)], False)
