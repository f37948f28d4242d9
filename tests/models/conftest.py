import sys
from functools import cache

import pytest

import tiny_models


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny model, by model type."""
    pytest.importorskip("mlx_lm")
    return cache(lambda name: tiny_models.build(tmp_path_factory.mktemp(name), name))


@pytest.fixture(autouse=True)
def _no_compiling():
    """On a CPU, MLX runs a C++ compiler for each new graph, which takes longer than the tests."""
    mx = sys.modules.get("mlx.core")
    if mx:
        mx.disable_compile()
    yield
    if mx:
        mx.enable_compile()


@pytest.fixture
def tools():
    properties = {
        "path": {"type": "string"},
        "line": {"type": "integer"},
        "raw": {"type": "boolean"},
        "tags": {"type": "array"},
    }
    parameters = {"type": "object", "properties": properties}
    return [{"type": "function", "function": {"name": "read", "parameters": parameters}}]


@pytest.fixture
def say(monkeypatch):
    """Makes a model write the given text, through its real tokenizer and decoding loop."""
    import mlx.core as mx

    def script(model, text):
        tokens = iter(model.tokenizer.encode(text, add_special_tokens=False))

        def sample(_):
            return mx.array([next(tokens, model.tokenizer.eos_token_id)])

        monkeypatch.setattr("rankledger.models.mlx_model.make_sampler", lambda *_, **__: sample)

    return script
