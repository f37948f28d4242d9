from __future__ import annotations

import argparse

from .ledger_options import open_existing
from .terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ledger", metavar="LEDGER", help="the ledger file, with all its scopes")
    parser.add_argument("copy", metavar="COPY", help="a file that does not exist yet")
    parser.set_defaults(scope="default")


def run(args: argparse.Namespace) -> None:
    with open_existing(args) as ledger:
        ledger.backup(args.copy)
    say(f"Copied {args.ledger} to {args.copy}")
