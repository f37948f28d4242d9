import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from rankledger.errors import InputError, InputTypeError
from rankledger.ledger.tokens import estimate_tokens, token_counter, truncate


def test_the_estimate_errs_on_the_safe_side(chat_tokenizer, hard_texts):
    count = token_counter(chat_tokenizer)
    assert [name for name, text in hard_texts.items() if estimate_tokens(text) < count(text)] == []


def test_the_estimate_wastes_little_on_prose_and_schemas(chat_tokenizer, hard_texts):
    count = token_counter(chat_tokenizer)
    instructions = "Carefully investigate the existing configuration before changing anything. "
    schema = json.dumps({"type": "object", "properties": {"path": {"type": "string"}}}, indent=4)
    for text in (hard_texts["prose"], instructions * 20, schema):
        assert count(text) <= estimate_tokens(text) <= 1.3 * count(text)


def test_every_way_to_give_a_tokenizer_counts_alike(chat_tokenizer, hard_texts, tmp_path):
    from transformers import PreTrainedTokenizerFast

    chat_tokenizer.save(str(tmp_path / "tokenizer.json"))
    text = hard_texts["code"]
    ways = [
        chat_tokenizer,
        PreTrainedTokenizerFast(tokenizer_object=chat_tokenizer),
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        tmp_path,
        str(tmp_path / "tokenizer.json"),
        lambda text: chat_tokenizer.encode(text).ids,
        lambda text: len(chat_tokenizer.encode(text)),
    ]
    assert {token_counter(way)(text) for way in ways} == {len(chat_tokenizer.encode(text))}


def test_a_tokenizers_own_truncation_does_not_falsify_the_count(chat_tokenizer):
    truncating = Tokenizer.from_str(chat_tokenizer.to_str())
    truncating.enable_truncation(4)
    assert token_counter(truncating)(" word" * 50) == 50
    assert truncating.truncation is not None


def test_a_lone_surrogate_is_counted(chat_tokenizer):
    assert token_counter(chat_tokenizer)("\ud800") > 0
    assert estimate_tokens("\ud800") > 0


def test_a_bad_tokenizer_is_refused_by_name(tmp_path):
    with pytest.raises(InputTypeError, match="not int"):
        token_counter(7)
    with pytest.raises(InputError, match=tmp_path.name):
        token_counter(tmp_path)


@given(st.text(), st.integers(-1, 40))
def test_truncation_keeps_the_longest_start_that_fits(text, budget):
    start = truncate(text, budget, estimate_tokens)
    assert text.startswith(start)
    assert estimate_tokens(start) <= max(budget, 0)
    assert start == text or estimate_tokens(text[: len(start) + 1]) > budget


@pytest.fixture(scope="module")
def pieces():
    source = Path(__file__).parents[2] / "csrc" / "text" / "token_pieces.inc"
    lines = re.findall(r'^(".*"),$', source.read_text().replace(r"\?", "?"), re.MULTILINE)
    return set("".join(map(json.loads, lines)).encode().split(b"|"))


@given(
    st.lists(st.sampled_from([*" '\n(.7é", "the", "s", "Ledger", "ing", "qz" * 300])).map("".join)
)
def test_a_word_counts_alike_whether_or_not_it_was_met_before(pieces, text):
    rest, count = text.encode(), 0
    while rest:
        size = next((size for size in range(80, 1, -1) if rest[:size] in pieces), 1)
        rest, count = rest[size:], count + 1
    assert estimate_tokens(text) == estimate_tokens(text) == count + count // 24
