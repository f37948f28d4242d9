import pytest
from ledger_parts import WordEmbedder

from rankledger import Ledger


@pytest.fixture
def quick(tmp_path):
    with Ledger(tmp_path / "quick.ledger", embedder=WordEmbedder()) as opened:
        yield opened
