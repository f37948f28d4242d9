"""Writes an ONNX model. The `onnx` package would, but importing it takes longer than a recall.

The numbers below are field numbers from onnx.proto, which never change.
"""

from __future__ import annotations

import struct
from typing import Any

from numpy.typing import NDArray

Value = str | NDArray[Any]
"""The name of an input or of an operator's result, or a constant."""

FUSED = "com.microsoft"
_ELEMENT_TYPES = {"float32": 1, "uint8": 2}


class Graph:
    """Float operators in the order of running. The last one's result is the output."""

    def __init__(self) -> None:
        self.constants: dict[str, NDArray[Any]] = {}
        """The model only names these: they are handed to the runtime as they lie in memory."""
        self._inputs: list[str] = []
        self._nodes: list[bytes] = []

    def input(self, name: str) -> str:
        self._inputs.append(name)
        return name

    def apply(self, operator: str, *inputs: Value, domain: str = FUSED, **settings: float) -> str:
        result = f"x{len(self._nodes)}"
        sources = [(1, self._name(value)) for value in inputs]
        attributes = [(5, _attribute(name, value)) for name, value in settings.items()]
        self._nodes.append(_message(*sources, (2, result), (4, operator), *attributes, (7, domain)))
        return result

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"w{len(self.constants)}"
        self.constants[name] = value
        return name

    def model(self) -> bytes:
        graph = _message(
            *((1, node) for node in self._nodes),
            (2, "encoder"),
            *((5, _external_tensor(name, value)) for name, value in self.constants.items()),
            *((11, _float_value(name)) for name in self._inputs),
            (12, _float_value(f"x{len(self._nodes) - 1}")),
        )
        opsets = [
            (8, _message((1, name), (2, version))) for name, version in (("", 17), (FUSED, 1))
        ]
        return _message((1, 8), (7, graph), *opsets)


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _message((1, name), (3, value), (20, 2))
    return _message((1, name), (2, value), (20, 1))


def _external_tensor(name: str, value: NDArray[Any]) -> bytes:
    shape = [(1, size) for size in value.shape]
    location = _message((1, "location"), (2, "memory"))
    element = _ELEMENT_TYPES[value.dtype.name]
    return _message(*shape, (2, element), (8, name), (13, location), (14, 1))


def _float_value(name: str) -> bytes:
    return _message((1, name), (2, _message((1, _message((1, _ELEMENT_TYPES["float32"]))))))


def _message(*fields: tuple[int, float | str | bytes]) -> bytes:
    """A protocol buffer, from each field's number and value."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
