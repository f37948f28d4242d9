from __future__ import annotations

import argparse
from collections.abc import Mapping

from rich.filesize import decimal

from .ledger_options import add_ledger_arguments, open_existing
from .terminal import print_fields, print_json

_LISTED_NAMES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ledger_arguments(parser)
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    with open_existing(args) as ledger:
        info, runs = ledger.info(), ledger.runs()
    if args.json:
        print_json(info, indent=2)
        return
    print_fields(
        {
            "file": f"{info['path']} ({decimal(info['bytes'])}, format {info['format']})",
            "scope": info["scope"],
            "other scopes": _names([name for name in info["scopes"] if name != info["scope"]]),
            "entries": f"{info['entries']:,}",
            "by kind": _counts(info["kinds"]),
            "by status": _counts(info["statuses"]),
            "not embedded": f"{info['pending']:,}" if info["pending"] else None,
            "runs": _names(runs),
            "embedder": f"{info['embedder']} ({info['dim']} dimensions)",
            "SIMD kernel": info["kernel"],
            "SQLite": info["sqlite"],
        }
    )


def _names(names: list[str]) -> str | None:
    more = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {more:,} more" if more > 0 else "") or None


def _counts(counts: Mapping[str, int]) -> str | None:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or None
