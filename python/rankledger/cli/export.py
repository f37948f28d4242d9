from __future__ import annotations

import argparse

from .ledger_options import add_ledger_arguments, open_existing
from .terminal import print_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ledger_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with open_existing(args) as ledger:
        for line in ledger.export():
            print_json(line)
        if others := [scope for scope in ledger.info()["scopes"] if scope != args.scope]:
            warn(f"this is the scope {args.scope}; the file has {len(others):,} more (see --scope)")
