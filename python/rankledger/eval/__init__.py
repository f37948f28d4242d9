"""Measures a recall policy: the model is held fixed and the policy varies."""

from .sweep import evaluate

__all__ = ["evaluate"]
