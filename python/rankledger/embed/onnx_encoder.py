"""A BERT encoder in ONNX Runtime, for CPUs.

The graph is assembled from the same weights that MLX reads, out of the runtime's fused operators.
"""

from __future__ import annotations

import ctypes
import os
import platform
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from .onnx_graph import Graph, Value
from .weights import Floats, Integers, Weights

_BLOCK = 64  # the weights, and the inputs, that share a scale
_INT8_INPUTS = 4  # the `accuracy_level` at which MatMulNBits quantizes its input too
_MOST_DEFAULT_THREADS = 8

_live_sessions: weakref.WeakSet[Any] = weakref.WeakSet()


def _never_free_inherited_sessions() -> None:
    """Freeing a session waits for its threads, and a forked child has none of them."""
    for session in _live_sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


os.register_at_fork(after_in_child=_never_free_inherited_sessions)


class ONNXEncoder:
    # Only texts of equal length share a batch: no work goes on padding, and no mask is needed.
    pad_to = 1
    batch_tokens = 512

    def __init__(self, weights: Weights, pooling: str) -> None:
        self._pooling = pooling
        self._weights = weights
        self._threads = _thread_count()
        self._gains_by_int8 = _has_quick_int8()
        self._sessions: dict[bool, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, tokens: Integers, lengths: Integers, query: bool) -> Floats:
        weights, width = self._weights, tokens.shape[1]
        inputs = {"embedded": weights.words[tokens] + weights.positions[:width]}
        if weights.distance_bias is not None:
            inputs["distance_bias"] = weights.distance_bias[:, :, :width, :width]
        # A query is short, so its time goes on reading the weights, and it is never stored.
        session = self._session(int8=query and self._gains_by_int8)
        return _pool(session.run(None, inputs)[0], self._pooling)

    def _session(self, int8: bool) -> Any:
        with self._lock:
            if int8 not in self._sessions:
                graph = _build_graph(self._weights, int8)
                self._sessions[int8] = _start_session(graph.model(), graph.constants, self._threads)
            return self._sessions[int8]


class ExportedEncoder:
    """Runs a model that is published only as an ONNX file."""

    pad_to = ONNXEncoder.pad_to
    batch_tokens = ONNXEncoder.batch_tokens

    def __init__(self, file: Path, pooling: str) -> None:
        self._pooling = pooling
        self._session = _start_session(str(file), {}, _thread_count())

    def __call__(self, tokens: Integers, lengths: Integers, query: bool) -> Floats:
        offered = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
        return _pool(self._session.run(None, inputs)[0], self._pooling)


def _pool(states: Floats, pooling: str) -> Floats:
    pooled: Floats = states[:, 0] if pooling == "cls" else states.sum(axis=1)
    return pooled


def _has_quick_int8() -> bool:
    """With AVX2 alone, the runtime's int8 kernel takes twice as long as float32."""
    found = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", ())
    return platform.machine() != "x86_64" or "AVX512_ICL" in found


def _thread_count() -> int:
    setting = os.environ.get("RANKLEDGER_THREADS")
    if not setting:
        # The runtime's own default counts the machine's cores, not those that we may use.
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return min(_MOST_DEFAULT_THREADS, len(allowed) if allowed else os.cpu_count() or 1)
    if not setting.isdecimal() or int(setting) == 0:
        raise ValueError(f"RANKLEDGER_THREADS must be a positive whole number, not {setting!r}")
    return int(setting)


def _start_session(model: bytes | str, constants: dict[str, Any], threads: int) -> Any:
    # Official builds upload usage events unless this is set before the runtime is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Between calls the cores belong to the language model.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in constants.values()]
    options.add_external_initializers(list(constants), values)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    session.constants = values  # The runtime may go on reading them where they lie.
    _live_sessions.add(session)
    return session


def _build_graph(weights: Weights, int8: bool) -> Graph:
    graph = Graph()
    apply = graph.apply

    def project(x: str, weight: Floats) -> str:
        rows, columns = weight.shape
        if not int8 or columns % _BLOCK:
            return apply("FusedMatMul", x, weight, transB=1)
        settings = {"N": rows, "K": columns, "bits": 8, "block_size": _BLOCK}
        return apply("MatMulNBits", x, *_quantize(weight), accuracy_level=_INT8_INPUTS, **settings)

    def add_and_norm(x: str, *rest: Value) -> str:
        return apply("SkipLayerNormalization", x, *rest, epsilon=weights.epsilon)

    x = graph.input("embedded")
    # The attention's optional inputs are a padding mask, which is unused, and then this.
    bias = [] if weights.distance_bias is None else ["", graph.input("distance_bias")]
    x = apply("LayerNormalization", x, *weights.norm, domain="", epsilon=weights.epsilon)
    for qkv, attention_out, attention_norm, up, down, out_norm in weights.layers:
        projected = [project(x, weight) for weight in np.split(qkv.weight, 3)]
        y = apply("MultiHeadAttention", *projected, qkv.bias, *bias, num_heads=weights.heads)
        x = add_and_norm(project(y, attention_out.weight), x, *attention_norm, attention_out.bias)
        y = apply("BiasGelu", project(x, up.weight), up.bias)
        x = add_and_norm(project(y, down.weight), x, *out_norm, down.bias)
    return graph


def _quantize(weight: Floats) -> tuple[Value, Value]:
    """Bytes that are centred on 128, and a scale for each block of them."""
    blocks = weight.reshape(len(weight), -1, _BLOCK)
    scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True), 1e-30) / 127
    return (blocks / scales + 128.5).astype(np.uint8), scales.ravel()
