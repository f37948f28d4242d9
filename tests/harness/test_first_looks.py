"""The core's quick looks at a text may spare work, and never change a result."""

from hypothesis import given
from hypothesis import strategies as st

from rankledger import Entry, Hit
from rankledger.harness import echoes
from rankledger.ledger.words import Needles, may_echo

WORDS = st.sampled_from("the Port is 6543 3.5 - + a_b As I noted порт 中 well-known it's".split())
GAPS = st.sampled_from([" ", " ", " ", ", ", ". ", '." ', "!\n", "。", " “", " 😀 "])
NEEDLES = ["sk-", "Pass", "_KEY=", "://", "passphrase"]


@given(st.data(), st.lists(WORDS, min_size=1, max_size=8), st.lists(WORDS, max_size=3))
def test_no_echo_is_passed_over(data, words, before):
    def spelt(some):
        return "".join(word + data.draw(GAPS) for word in some)

    start = data.draw(st.integers(0, len(words) - 1))
    passage, reply = spelt(words), spelt([*before, *words[start:]])
    hits = [Hit(Entry(1, passage), 1.0, passage)]
    sentences = echoes._SENTENCE_END.split(reply)
    repeats = any(map(echoes.Echoes(hits)._repeats, sentences))
    found = echoes.Echoes(hits)
    found.remove(reply)
    assert bool(found.sources) == repeats


def test_a_reply_in_its_own_words_needs_no_second_look():
    passages = [b"The job queue lives in Postgres, since March."]
    assert not may_echo(b"Yes. I will move the job queue to Postgres now!", passages, 4)
    assert may_echo(b"Yes. As noted, the job QUEUE lives in Postgres!", passages, 4)


@given(st.lists(st.sampled_from([*NEEDLES, "S", "K-", "PHRASE", "s", "é", "ų", "😀", "\ud83d"])))
def test_needles_are_found_in_any_case_and_width(parts):
    text = "".join(parts)
    held = [place for place, needle in enumerate(NEEDLES) if needle.lower() in text.lower()]
    assert Needles(NEEDLES).found_in(text) == held
