"""The options of every command that runs a language model."""

from __future__ import annotations

import argparse
from typing import Any

from ..models import Model, load_model

_OPTIONS = ("base_url", "thinking", "max_tokens", "temperature", "tokenizer")


def add_model_arguments(
    parser: argparse.ArgumentParser, *, required: bool = True, several: bool = False
) -> None:
    """Add `--model` and its settings. With `several`, `args.model` is a list or None."""
    group = parser.add_argument_group("language model")
    group.add_argument(
        "--model",
        required=required,
        action="append" if several else "store",
        metavar="NAME",
        help="qwen, deepseek, an mlx-lm hub name or folder, or a model on the --base-url server",
    )
    group.add_argument(
        "--base-url",
        metavar="URL",
        help="an OpenAI-compatible server; a key, if it needs one, is read from OPENAI_API_KEY",
    )
    group.add_argument(
        "--thinking",
        action=argparse.BooleanOptionalAction,
        help="turn reasoning on or off (default: as the model has it)",
    )
    group.add_argument("--max-tokens", type=int, metavar="N", help="the longest reply")
    group.add_argument("--temperature", type=float, metavar="T", help="0 is greedy")
    group.add_argument(
        "--tokenizer", metavar="NAME", help="a hub name or folder, to count tokens exactly"
    )


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given, as plain keyword arguments for `load_model`."""
    return {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}


def build_model(args: argparse.Namespace) -> Model:
    return load_model(args.model, **model_options(args))
