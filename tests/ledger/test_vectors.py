"""When a ledger embeds, and with what."""

import subprocess
import sys

import numpy as np
import pytest
from ledger_parts import WordEmbedder, ids, ranking

from rankledger import Ledger, LedgerError


def test_text_is_committed_first_and_embedded_once_by_whoever_needs_it(quick):
    with Ledger(quick.path, embedder=WordEmbedder()) as other:
        quick.write("the old port", key="port")
        quick.write("the new port", key="port")
        quick.write("another run", run="other")
        assert quick.embedder.embedded == []
        other.recall("port", run="other")
        assert other.embedder.embedded == ["another run"]
        assert ranking(quick.recall("port")) == ranking(other.recall("port"))
        assert quick.embedder.embedded == ["the new port"]
        assert other.embedder.embedded == ["another run"]


def test_a_failing_embedder_loses_no_text(quick):
    entry = quick.write("kept")
    quick.embedder.embed = lambda texts, query=False: np.full((len(texts), 48), np.nan)
    with pytest.raises(LedgerError, match="'words' gave bad output"):
        quick.recall("kept")
    del quick.embedder.embed
    assert ids(quick.recall("kept")) == [entry.id]


def test_another_embedder_is_refused_by_name(quick):
    with pytest.raises(LedgerError, match=r"words \(48.*other \(48.*rankledger reembed"):
        Ledger(quick.path, embedder=WordEmbedder(name="other"))


def test_a_ledger_opens_without_its_embedder_object_until_it_must_embed(quick):
    entry = quick.write("kept", vector=np.ones(48))
    with Ledger(quick.path) as bare:
        assert ids(bare.recall("kept", vector=np.ones(48))) == [entry.id]
        with pytest.raises(LedgerError, match="pass it as embedder="):
            bare.recall("kept")


def test_reembedding_moves_every_scope_and_stops_stale_connections(quick):
    with Ledger(quick.path, scope="other", embedder=WordEmbedder()) as stale:
        theirs = stale.write("their note")
        stale.recall("note")
        mine = quick.write("my note", vector=np.ones(48))
        quick.reembed(WordEmbedder(20, "small"))
        assert ids(quick.recall("note")) == [mine.id]
        for call in (lambda: stale.recall("note"), lambda: stale.write("x", vector=np.ones(48))):
            with pytest.raises(LedgerError, match="re-embedded"):
                call()
    with Ledger(quick.path, scope="other", embedder=WordEmbedder(20, "small")) as fresh:
        assert ids(fresh.recall("note")) == [theirs.id]


def test_the_model_is_not_loaded_until_something_needs_embedding(tmp_path):
    script = """if True:
        import sys
        from rankledger import Ledger
        with Ledger(sys.argv[1]) as ledger:
            assert ledger.recall("nothing yet").hits == []
            ledger.write("given", vector=[1.0] * 384)
            assert ledger.recall("given", vector=[1.0] * 384).text
            ledger.write("pending"), ledger.entries(), ledger.info()
        print(*{"onnxruntime", "mlx", "tokenizers", "huggingface_hub", "openai"} & set(sys.modules))
    """
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "l"], text=True)
    assert loaded.split() == []
