"""What a text is found by. The embedder here knows no meaning, so only terms can find it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankledger import Ledger, _core

TEXTS = [
    "Called parse_config_v2 with an empty file",
    "Called parse_config_v3 with a folder",
    "The request failed with ERR_4012",
    "The request failed with ERR_4013",
    "Edited src/io/reader.py",
    "Edited src/net/writer.py",
    "A NameError came from loadHTTPHeaders",
    "We bought two printers for the café",
    "データベースの接続がタイムアウトしました",
    "我们决定把任务队列迁移到新的服务器",
    "Очередь задач переехала",
]


class Blind:
    name, dim = "blind", 4

    def embed(self, texts, *, query=False):
        return np.ones((len(texts), 4), np.float32)


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    with Ledger(tmp_path_factory.mktemp("terms") / "ledger", embedder=Blind()) as opened:
        opened.write_many(TEXTS)
        yield opened


@pytest.mark.parametrize(
    ("subgoal", "place"),
    [
        ("parse_config_v2", 0),
        ("parse config v2", 0),
        ("PARSE_CONFIG_V3", 1),
        ("ERR_4012", 2),
        ("4012", 2),
        ("src/io/reader.py", 4),
        ("reader.py", 4),
        ("reader", 4),
        ("nameerror", 6),
        ("http header", 6),
        ("buy a printer", 7),
        ("CAFE", 7),
        ("接続", 8),
        ("タイムアウト", 8),
        ("队列", 9),
        ("очередь", 10),
    ],
)
def test_a_text_is_found_by_a_word_a_whole_identifier_or_its_parts(ledger, subgoal, place):
    first = ledger.recall(subgoal).hits[0]
    assert first.entry.text == TEXTS[place]
    assert first.reasons["lexical"] > 0


def test_a_whole_identifier_counts_beyond_its_parts(ledger):
    assert ledger.recall("the NameError").hits[0].reasons["identifiers"] > 0
    assert ledger.recall("the name error").hits[0].reasons["identifiers"] == 0


@given(st.text(min_size=1), st.integers(1, 300))
def test_passages_are_the_whole_text_in_short_pieces(piece, times):
    passages = _core.split_passages(piece * times)
    assert "".join(passages) == piece * times
    assert max(len(passage.encode()) for passage in passages) <= 800
