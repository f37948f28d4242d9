import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from embed_cases import (
    KEPT,
    PASSAGES,
    QUERY,
    REAL_MODELS,
    REFERENCE,
    TINY_FAMILIES,
    TINY_TEXTS,
    write_tiny_model,
)

from rankledger import Ledger
from rankledger.embed import DEFAULT_MODEL, SentenceModel
from rankledger.errors import EmbedderError, InputError

EXPECTED = json.loads(REFERENCE.read_text())
BACKENDS = ["onnx", "mlx"]


def assert_matches(vectors, expected):
    """In full float32: conftest.py keeps a GPU from shortening it."""
    np.testing.assert_allclose(vectors, expected, atol=2e-5)


def tiny_model(folder, family="bert"):
    return write_tiny_model(folder, family, EXPECTED[family]["shapes"])


def edit_json(path, **changes):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


@pytest.fixture
def tiny(tmp_path):
    return tiny_model(tmp_path / "tiny")


@pytest.mark.parametrize("name", REAL_MODELS)
def test_onnx_matches_pytorch(name, monkeypatch):
    monkeypatch.setattr("rankledger.embed.onnx_encoder._has_quick_int8", lambda: True)
    model = SentenceModel(name, backend="onnx")
    assert_matches(model.embed(PASSAGES)[:, KEPT], EXPECTED[name][1:])

    # Queries run in int8. As a passage, the same text runs in float32.
    query = model.embed([QUERY], query=True)[0]
    model.passage_prefix = model.query_prefix
    exact = model.embed([QUERY])
    assert_matches(exact[:, KEPT], EXPECTED[name][:1])
    assert query @ exact[0] > 0.998


@pytest.mark.parametrize("name", REAL_MODELS)
def test_mlx_matches_pytorch(name):
    # One short text: MLX is slow on a CPU. The tiny models below cover long ones.
    vectors = SentenceModel(name, backend="mlx").embed([QUERY], query=True)
    assert_matches(vectors[:, KEPT], EXPECTED[name][:1])


def test_a_model_published_only_as_onnx_runs():
    vectors = SentenceModel("Xenova/all-MiniLM-L6-v2").embed(PASSAGES[:2])
    assert_matches(vectors[:, KEPT], EXPECTED[DEFAULT_MODEL][1:3])


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", TINY_FAMILIES)
def test_every_family_matches_pytorch(tmp_path, family, backend, pooling):
    folder = tiny_model(tmp_path / family, family)
    edit_json(
        folder / "1_Pooling/config.json",
        pooling_mode_mean_tokens=pooling == "mean",
        pooling_mode_cls_token=pooling == "cls",
    )
    model = SentenceModel(folder, backend=backend)
    assert (model.dim, model.pooling) == (16, pooling)
    assert_matches(model.embed(TINY_TEXTS), EXPECTED[family][pooling])


@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_the_padding_used_on_a_gpu_changes_nothing(tmp_path, monkeypatch, family):
    monkeypatch.setattr("rankledger.embed.mlx_encoder.has_gpu", lambda: True)
    monkeypatch.setattr("rankledger.embed.model.mlx_has_gpu", lambda: True)
    model = SentenceModel(tiny_model(tmp_path / family, family))
    assert model.backend == "mlx"
    assert_matches(model.embed(TINY_TEXTS), EXPECTED[family]["mean"])


def test_mlxs_cache_of_buffers_stays_bounded(tiny, monkeypatch):
    import mlx.core as mx

    def most_cached(bound):
        monkeypatch.setattr("rankledger.embed.mlx_encoder._MOST_CACHED_BYTES", bound)
        mx.clear_cache()
        model, sizes = SentenceModel(tiny, backend="mlx"), []
        for words in range(20, 160, 10):
            model.embed(["a " * words] * 3)
            sizes.append(mx.get_cache_memory())
        return max(sizes)

    unbounded = most_cached(2**40)
    assert most_cached(unbounded // 4) < unbounded / 2


def test_a_vector_is_the_same_bit_for_bit_in_any_batch():
    model = SentenceModel(backend="onnx")
    texts = [f"step {n} moved the queue" + " again" * (n % 3) for n in range(12)] + ["", "a"]
    alone = np.concatenate([model.embed([text]) for text in texts])
    assert np.array_equal(model.embed(texts), alone)
    assert np.array_equal(model.embed(texts[::-1]), alone[::-1])


@pytest.mark.parametrize("backend", BACKENDS)
def test_threads_share_a_model_that_one_of_them_loads(tiny, backend):
    model = SentenceModel(tiny, backend=backend)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.embed, [TINY_TEXTS] * 8))
    for vectors in [*results, model.embed(TINY_TEXTS)]:
        assert_matches(vectors, EXPECTED["bert"]["mean"])


def test_a_model_is_loaded_once_until_its_files_change(tiny):
    loaded = SentenceModel(tiny)._load()
    assert SentenceModel(tiny)._load() is loaded
    os.utime(tiny / "model.safetensors", (2**31, 2**31))
    assert SentenceModel(tiny)._load() is not loaded


@pytest.mark.parametrize(("writer", "reader"), [BACKENDS, BACKENDS[::-1]])
def test_a_ledger_written_with_one_backend_opens_with_the_other(tmp_path, writer, reader):
    with Ledger(tmp_path / "a.ledger", embedder=SentenceModel(backend=writer)) as ledger:
        ledger.write_many(["buy bread", "the puppy barked"])
        written = ledger.recall("dog").hits[0]
    with Ledger(tmp_path / "a.ledger", embedder=SentenceModel(backend=reader)) as ledger:
        assert ledger.embed_pending() == 0
        ledger.write("pay the rent")
        assert ledger.recall("dog").hits[0].entry == written.entry
    assert written.entry.text == "the puppy barked"


def test_the_multilingual_model_recalls_across_languages(tmp_path):
    with Ledger(tmp_path / "a.ledger", embedder="paraphrase-multilingual-MiniLM-L12-v2") as ledger:
        ledger.write_many(["Il pleut à Lyon", "犬が吠えた", "Die Datenbank ist voll"])
        assert ledger.recall("the dog barked").hits[0].entry.text == "犬が吠えた"


def test_odd_texts_give_unit_vectors(minilm):
    vectors = minilm.embed(["", " \n", "a\0b", "\ud800", "x" * 5_000_000])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert minilm.embed([]).shape == (0, 384)
    with pytest.raises(InputError, match="list of strings"):
        minilm.embed("one text")


def test_one_model_has_one_name(tiny, monkeypatch):
    assert SentenceModel("all-MiniLM-L6-v2").name == DEFAULT_MODEL
    monkeypatch.chdir(tiny.parent)
    assert SentenceModel("tiny").name == SentenceModel("./tiny/").name == str(tiny)


def test_prefixes_come_from_the_settings_or_the_family(tmp_path, tiny):
    edit_json(tiny / "config_sentence_transformers.json", prompts={"query": "a ", "document": "c "})
    model = SentenceModel(tiny)
    assert_matches(model.embed(["b"], query=True), EXPECTED["bert"]["mean"][:1])
    assert_matches(model.embed(["a d b e f"]), EXPECTED["bert"]["mean"][1:2])
    for folder in ["e5-small-v2", "models--intfloat--e5-small-v2/snapshots/0a1b"]:
        model = SentenceModel(tiny_model(tmp_path / folder))
        assert (model.query_prefix, model.passage_prefix) == ("query: ", "passage: ")


def test_a_recorded_model_is_not_looked_for_until_it_embeds(tmp_path):
    model = SentenceModel(tmp_path / "gone", spec={"dim": 16, "pooling": "cls"})
    assert (model.dim, model.pooling) == (16, "cls")
    with pytest.raises(EmbedderError, match=r"gone is not a sentence model.*config\.json"):
        model.embed(["a"])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", '{"model_type": "t5", "hidden_size": 16}', "model_type is t5"),
        ("config.json", "{", "Expecting"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense layer"),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "pooling"),
        ("model.safetensors", "half a download", "header"),
    ],
)
def test_a_model_that_cannot_be_run_says_why(tiny, file, content, cause):
    (tiny / file).parent.mkdir(exist_ok=True)
    (tiny / file).write_text(content)
    with pytest.raises(EmbedderError, match=cause):
        SentenceModel(tiny).embed(["a"])


def test_a_folder_whose_model_was_replaced_is_refused(tiny):
    with pytest.raises(EmbedderError, match="16 dimensions, not the recorded 384"):
        SentenceModel(tiny, spec={"dim": 384}).embed(["a"])


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_thread_setting_is_honoured(tiny, monkeypatch):
    def threads_started(setting):
        monkeypatch.setenv("RANKLEDGER_THREADS", setting)
        before = set(os.listdir("/proc/self/task"))
        model = SentenceModel(tiny, backend="onnx")
        model.embed(["a"])
        return len(set(os.listdir("/proc/self/task")) - before)

    threads_started("1")  # importing the runtime may start threads of its own
    assert (threads_started("1"), threads_started("4")) == (0, 3)
    with pytest.raises(EmbedderError, match="RANKLEDGER_THREADS"):
        threads_started("many")


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_forked_child_embeds_and_exits(tiny):
    code = f"""
import gc, os, signal, time
from rankledger.embed import SentenceModel
from rankledger.embed.model import _load_shared
model = SentenceModel({str(tiny)!r}, backend="onnx")
before = model.embed(["a b"])
time.sleep(0.2)  # until the runtime's threads sleep
if child := os.fork():
    print(os.waitpid(child, 0)[1])
else:
    signal.alarm(10)
    assert (model.embed(["a b"]) == before).all()
    own = SentenceModel(model.name, backend="onnx")
    assert own._load() is not model._load(), "the inherited model has lost its threads"
    assert (own.embed(["a b"]) == before).all()
    # The last hold on the inherited model goes, as it would once the child had loaded others.
    _load_shared.cache_clear()
    del model
    gc.collect()
    print("child", flush=True)
"""
    assert run_python(code, RANKLEDGER_THREADS="2").split() == ["child", "0"]


def test_naming_the_default_model_loads_nothing():
    code = """
import sys
from rankledger.embed import SentenceModel
SentenceModel()
print({"huggingface_hub", "onnxruntime", "mlx", "tokenizers"} & set(sys.modules))
"""
    assert run_python(code) == "set()"


def test_a_cached_model_touches_no_network(minilm):
    minilm.embed(["fills the cache"])
    SentenceModel("Xenova/all-MiniLM-L6-v2")  # has no pooling file, which must not be asked for
    code = """
import sys
calls = []
watched = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in watched and calls.append(event))
from rankledger.embed import SentenceModel
SentenceModel().embed(["a"])
SentenceModel("Xenova/all-MiniLM-L6-v2")
print(calls)
"""
    assert run_python(code) == "[]"


def test_a_model_that_cannot_be_downloaded_says_so(tmp_path):
    code = """
from rankledger.embed import SentenceModel
from rankledger.errors import EmbedderError
try:
    SentenceModel().embed(["a"])
except EmbedderError as error:
    print(error)
"""
    message = run_python(code, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert message.startswith(f"cannot download the embedder {DEFAULT_MODEL}")
    assert "\n" not in message
