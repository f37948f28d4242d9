import mlx.core as mx
import numpy as np
import pytest
from ledger_parts import ids, random_texts, random_vectors

from rankledger import _core

MLX_TYPES = [mx.float32, mx.float16, mx.bfloat16]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("dtype", MLX_TYPES, ids=str)
def test_the_core_reads_an_mlx_array_at_its_own_address(dtype):
    array = mx.array(random_vectors(5, 48)).astype(dtype)
    mx.eval(array)
    own = np.frombuffer(memoryview(array.view(mx.uint8)), np.uint8)
    assert _core.address_read(array, 5, 48) == own.ctypes.data
    # The address is the array's own and no temporary's: a change through it shows in the array.
    own[:] = 0
    assert not array.any().item()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_the_core_reads_a_numpy_array_at_its_own_address(dtype):
    array = random_vectors(5, 96).astype(dtype)[::-1, ::2]
    assert _core.address_read(array, 5, 48) == array.ctypes.data
    assert _core.unit_vectors(array, 5, 48) == pytest.approx(unit(array.astype(float)), abs=1e-6)


@pytest.mark.parametrize("dtype", MLX_TYPES, ids=str)
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[:6, :6] * 2,
        lambda a: a[:6, :6].T,
        lambda a: a[::2, ::2],
        lambda a: a[5::-1, 3:9],
    ],
    ids=["lazy", "transposed", "strided", "reversed"],
)
def test_mlx_views_give_their_values(dtype, view):
    array = view(mx.array(random_vectors(12, 12)).astype(dtype))
    got = _core.unit_vectors(array, 6, 6)
    assert got == pytest.approx(unit(np.array(array.astype(mx.float32))), abs=1e-6)


def test_every_finite_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    pairs = np.stack([halves, np.ones_like(halves)], 1)[np.isfinite(halves)]
    got = _core.unit_vectors(pairs, len(pairs), 2)
    np.testing.assert_allclose(got[:, 0] / got[:, 1], pairs[:, 0].astype(float), rtol=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        lambda a: a * 1e30,
        lambda a: (a * 1000).astype(np.int32),
        lambda a: a.astype(">f4"),
        lambda a: mx.array(a).astype(mx.bfloat16),
    ],
    ids=["list", "huge", "integers", "big-endian", "bfloat16"],
)
def test_any_array_of_numbers_finds_its_entry(quick, convert):
    vectors = random_vectors(40, 48)
    written = quick.write_many(random_texts(40), vectors=convert(vectors))
    assert ids(quick.recall("unrelated", k=1, vector=convert(vectors[17]))) == [written[17]]
    assert quick.embedder.embedded == []
