"""From a name to a model."""

from __future__ import annotations

from typing import Any

from .protocol import Model

_QWEN = ("mlx-community/Qwen3.6-27B-4bit", None)
# mlx-lm cannot load DeepSeek V4. This is where ds4-server listens by default.
_DEEPSEEK = ("deepseek-v4-flash", "http://127.0.0.1:8000/v1")

SHORT_NAMES: dict[str, tuple[str, str | None]] = {
    "qwen": _QWEN,
    "qwen3.6-27b": _QWEN,
    "deepseek": _DEEPSEEK,
    "deepseek-v4-flash": _DEEPSEEK,
}


def load_model(name: str, *, base_url: str | None = None, **options: Any) -> Model:
    """The model with this short name, hub name or folder. `options` go to its driver.

    With a `base_url` it is an `OpenAIModel` on that server, and else an `MLXModel` in this
    process, unless the short name has a server of its own.
    """
    name, default_url = SHORT_NAMES.get(name, (name, None))
    if base_url := base_url or default_url:
        from .openai_model import OpenAIModel

        return OpenAIModel(name, base_url=base_url, **options)
    from .mlx_model import MLXModel

    return MLXModel(name, **options)
