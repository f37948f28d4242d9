"""Which embedder a ledger gets, and what its file records of it."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from .. import _core
from ..embed import DEFAULT_MODEL, Embedder, SentenceModel, files
from ..embed.model import explaining, mlx_has_gpu
from ..embed.static import STATIC_MODEL, is_model2vec
from ..errors import EmbedderError, InputTypeError
from .embed_static import StaticModel

EmbedderChoice = str | os.PathLike[str] | Embedder | None
Description = dict[str, Any]

_SETTINGS = ("pooling", "query_prefix", "passage_prefix")


class DefaultTable(StaticModel):
    """The shipped table where no one asked for it by name. It gives way to MiniLM."""


class _AbsentEmbedder:
    """Stands for the caller's own embedder object, which only the caller can supply."""

    def __init__(self, name: str, dim: int) -> None:
        self.name = name
        self.dim = dim

    def embed(self, texts: Any, *, query: bool = False) -> Any:
        raise EmbedderError(
            f"this ledger was written with the embedder object {self.name!r}: "
            "pass it as embedder=, or change the model with `rankledger reembed`"
        )


def choose_embedder(choice: EmbedderChoice, recorded: Description | None = None) -> Embedder:
    if choice is None:
        if recorded is not None:
            return _as_recorded(recorded)
        return SentenceModel() if mlx_has_gpu() else DefaultTable()
    if isinstance(choice, str | os.PathLike):
        name = STATIC_MODEL if choice == STATIC_MODEL else files.canonical_name(choice)
        is_recorded = recorded is not None and recorded["loadable"] and recorded["name"] == name
        if recorded is not None and is_recorded and name != STATIC_MODEL:
            return _as_recorded(recorded)
        return _by_name(name)
    if not all(hasattr(choice, member) for member in ("name", "dim", "embed")):
        raise InputTypeError(
            "embedder must be a model name, a folder, or an object with name, dim and embed(), "
            f"not {type(choice).__name__}"
        )
    return choice


def _as_recorded(recorded: Description) -> Embedder:
    """Nothing is loaded, so a ledger opens even where its model is not to be had."""
    name, dim = recorded["name"], recorded["dim"]
    if not recorded["loadable"]:
        return _AbsentEmbedder(name, dim)
    if recorded["pooling"] == StaticModel.pooling:
        return (DefaultTable if recorded.get("default") else StaticModel)(name, dim)
    return SentenceModel(name, spec={field: recorded[field] for field in ("dim", *_SETTINGS)})


def _by_name(name: str) -> Embedder:
    with explaining("load", name):
        is_static = name == STATIC_MODEL or (
            name != DEFAULT_MODEL and is_model2vec(files.locate(name))
        )
    return StaticModel(name) if is_static else SentenceModel(name)


def describe(embedder: Embedder) -> Description:
    """What the file records of an embedder."""
    dim = int(embedder.dim)
    if not 1 <= dim <= _core.MAX_DIM:
        raise EmbedderError(f"an embedder's dim must be from 1 to {_core.MAX_DIM}, not {dim}")
    return {
        "name": str(embedder.name),
        "dim": dim,
        **{name: getattr(embedder, name, None) for name in _SETTINGS},
        "loadable": isinstance(embedder, SentenceModel | StaticModel),
        **({"default": True} if isinstance(embedder, DefaultTable) else {}),
    }


def is_same(recorded: Description, given: Description) -> bool:
    # An embedder object need not state its pooling and prefixes.
    stated = [name for name in _SETTINGS if None not in (recorded[name], given[name])]
    return all(recorded[name] == given[name] for name in ("name", "dim", *stated))


def label(description: Description) -> str:
    settings = "".join(f", {name} {description[name]!r}" for name in _SETTINGS if description[name])
    return f"{description['name']} ({description['dim']} dimensions{settings})"


def for_core(embedder: Embedder, record: str | None = None) -> _core.Embedder:
    """`record` is the file's own description of it, where the file has one."""
    family = _core.Family.OTHER
    if embedder.name == STATIC_MODEL:
        family = _core.Family.TABLE
    elif "all-minilm-l6-v2" in str(embedder.name).lower():  # whoever publishes it, or a folder
        family = _core.Family.MINILM
    table = words = None
    with suppress(EmbedderError):  # The first call that needs the table's vectors raises it again.
        if isinstance(embedder, StaticModel):
            table = embedder.table()
        if family != _core.Family.OTHER:
            words = StaticModel().table()
    record = record or json.dumps(describe(embedder))
    return _core.Embedder(record, embedder.dim, family, table, words)
