import pytest
from harness_parts import HashedWords

from rankledger import Ledger


@pytest.fixture
def quick(tmp_path):
    """A ledger for tests that do not depend on what words mean."""
    with Ledger(tmp_path / "quick.ledger", embedder=HashedWords()) as opened:
        yield opened
