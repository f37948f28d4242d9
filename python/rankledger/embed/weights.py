"""The weights of a BERT-family encoder, in one shape whatever its family calls them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from .files import WEIGHTS, read_settings

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


class Affine(NamedTuple):
    """A linear layer, with a weight of shape (out, in), or a layer norm."""

    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    qkv: Affine
    attention_out: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    out_norm: Affine


@dataclass(frozen=True)
class Weights:
    words: Floats
    positions: Floats
    norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float
    distance_bias: Floats | None
    """MPNet's addition to the attention scores, of shape (1, heads, positions, positions)."""


class _Family(NamedTuple):
    layer: str
    parts: str
    """The names of query, key and value, then of the other fields of `Layer`."""
    first_position: int


_BERT = _Family(
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    first_position=0,
)
_FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT._replace(first_position=2),
    "xlm-roberta": _BERT._replace(first_position=2),
    "mpnet": _Family(
        "encoder.layer",
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
        first_position=2,
    ),
    "distilbert": _Family(
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
        first_position=0,
    ),
}


def read_weights(folder: Path) -> Weights:
    config = read_settings(folder, "config.json")
    family = _family(config)
    tensors = _read_tensors(folder / WEIGHTS)

    def affine(name: str) -> Affine:
        return Affine(tensors.pop(f"{name}.weight"), tensors.pop(f"{name}.bias"))

    def layer(number: int) -> Layer:
        parts = [affine(f"{family.layer}.{number}.{part}") for part in family.parts.split()]
        qkv = Affine(*(np.concatenate(three) for three in zip(*parts[:3], strict=True)))
        return Layer(qkv, *parts[3:])

    positions = tensors["embeddings.position_embeddings.weight"][family.first_position :]
    if (token_types := tensors.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + token_types[0]
    buckets = tensors.get("encoder.relative_attention_bias.weight")
    return Weights(
        words=tensors["embeddings.word_embeddings.weight"],
        positions=positions,
        norm=affine("embeddings.LayerNorm"),
        layers=[layer(n) for n in range(config.get("num_hidden_layers") or config["n_layers"])],
        heads=config.get("num_attention_heads") or config["n_heads"],
        epsilon=float(config.get("layer_norm_eps", 1e-12)),
        distance_bias=None if buckets is None else _distance_bias(buckets, len(positions)),
    )


def _family(config: dict[str, Any]) -> _Family:
    for setting, supported in (
        ("model_type", list(_FAMILIES)),
        ("hidden_act", ["gelu"]),
        ("activation", ["gelu"]),
        ("position_embedding_type", ["absolute"]),
    ):
        if config.get(setting, supported[0]) not in supported:
            raise ValueError(f"its {setting} is {config[setting]}, not {' or '.join(supported)}")
    return _FAMILIES[config.get("model_type", "bert")]


def _read_tensors(path: Path) -> dict[str, Floats]:
    tensors = {}
    with safe_open(path, framework="numpy") as file:
        for stored in file.offset_keys():
            # Checkpoints with a task head put the family first; old ones say gamma and beta.
            family, _, rest = stored.partition(".")
            name = rest if family in _FAMILIES else stored
            name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
            tensors[name] = file.get_tensor(stored).astype(np.float32, copy=False)
    return tensors


def _distance_bias(buckets: Floats, length: int) -> Floats:
    """Each direction has 16 buckets: one for each distance under 8, then wider ones up to 128."""
    offset = np.arange(length)[None, :] - np.arange(length)[:, None]
    distance = np.abs(offset)
    far = 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int)
    bucket = np.where(distance < 8, distance, np.minimum(far, 15)) + 16 * (offset > 0)
    return np.ascontiguousarray(buckets[bucket].transpose(2, 0, 1)[None])
