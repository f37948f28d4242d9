"""Sentence embeddings: the default model, and what any other embedder must offer."""

from .model import DEFAULT_MODEL, Embedder, SentenceModel

__all__ = ["DEFAULT_MODEL", "Embedder", "SentenceModel"]
