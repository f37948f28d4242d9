"""A BERT encoder in ONNX Runtime, for CPUs.

The graph is assembled from the same weights that MLX reads, out of the runtime's fused operators.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from .weights import Floats, Integers, Weights

_FUSED = "com.microsoft"


class ONNXEncoder:
    # Only texts of equal length share a batch: no work goes on padding, and no mask is needed.
    pad_to = 1
    batch_tokens = 512

    def __init__(self, weights: Weights, pooling: str) -> None:
        self._pooling = pooling
        self._words = weights.words
        self._positions = weights.positions
        self._distance_bias = weights.distance_bias
        self._session = _start_session(_build_graph(weights))

    def __call__(self, tokens: Integers, lengths: Integers) -> Floats:
        width = tokens.shape[1]
        inputs = {"embedded": self._words[tokens] + self._positions[:width]}
        if self._distance_bias is not None:
            inputs["distance_bias"] = self._distance_bias[:, :, :width, :width]
        return _pool(self._session.run(None, inputs)[0], self._pooling)


class ExportedEncoder:
    """Runs a model that is published only as an ONNX file."""

    pad_to = ONNXEncoder.pad_to
    batch_tokens = ONNXEncoder.batch_tokens

    def __init__(self, file: Path, pooling: str) -> None:
        self._pooling = pooling
        self._session = _start_session(str(file))

    def __call__(self, tokens: Integers, lengths: Integers) -> Floats:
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


def _thread_count() -> int:
    setting = os.environ.get("RANKLEDGER_THREADS")
    if not setting:
        # The runtime's own default counts the machine's cores, not those that we may use.
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return min(8, len(allowed) if allowed else os.cpu_count() or 1)
    if not setting.isdecimal() or int(setting) == 0:
        raise ValueError(f"RANKLEDGER_THREADS must be a positive whole number, not {setting!r}")
    return int(setting)


def _start_session(model: bytes | str) -> Any:
    # Official builds upload usage events unless this is set before the runtime is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _thread_count()
    options.log_severity_level = 3
    # Between calls the cores belong to the language model.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _build_graph(weights: Weights) -> bytes:
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    model = helper.make_model(helper.make_graph([], "encoder", [], []), opset_imports=opsets)
    model.ir_version = 8
    graph = model.graph

    def declare(name: str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)

    def named(value: str | Floats) -> str:
        if isinstance(value, str):
            return value
        graph.initializer.append(numpy_helper.from_array(value, f"w{len(graph.initializer)}"))
        return str(graph.initializer[-1].name)

    def apply(operator: str, *inputs: str | Floats, domain: str = _FUSED, **settings: Any) -> str:
        output = f"x{len(graph.node)}"
        names = [named(value) for value in inputs]
        graph.node.append(helper.make_node(operator, names, [output], domain=domain, **settings))
        return output

    def project(x: str, weight: Floats) -> str:
        return apply("FusedMatMul", x, weight, transB=1)

    def add_and_norm(x: str, *rest: str | Floats) -> str:
        return apply("SkipLayerNormalization", x, *rest, epsilon=weights.epsilon)

    graph.input.append(declare("embedded"))
    bias_inputs = []
    if weights.distance_bias is not None:
        graph.input.append(declare("distance_bias"))
        bias_inputs = ["", "", "distance_bias"]  # after Attention's mask and past, both unused

    x = apply("LayerNormalization", "embedded", *weights.norm, domain="", epsilon=weights.epsilon)
    for qkv, attention_out, attention_norm, up, down, out_norm in weights.layers:
        y = apply("Attention", x, qkv.weight.T, qkv.bias, *bias_inputs, num_heads=weights.heads)
        x = add_and_norm(project(y, attention_out.weight), x, *attention_norm, attention_out.bias)
        y = apply("BiasGelu", project(x, up.weight), up.bias)
        x = add_and_norm(project(y, down.weight), x, *out_norm, down.bias)
    graph.output.append(declare(x))
    return bytes(model.SerializeToString())
