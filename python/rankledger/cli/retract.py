from __future__ import annotations

import argparse

from ..errors import InputError
from .ledger_options import add_ledger_arguments, entry_id, open_existing
from .terminal import counted, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s LEDGER (ID | --source SOURCE) REASON [--scope SCOPE]"
    add_ledger_arguments(parser)
    parser.add_argument("words", nargs="*", metavar="ID REASON", help="the entry, and why")
    parser.add_argument("--source", help="retract every entry from this source")
    parser.add_argument("--reason", help="another way to give REASON")


def run(args: argparse.Namespace) -> None:
    words = args.words + ([] if args.reason is None else [args.reason])
    if len(words) != (2 if args.source is None else 1):
        raise InputError("give an entry's id or --source, and then one reason, in quotes")
    with open_existing(args) as ledger:
        if args.source is None:
            id = entry_id(words[0])
            ledger.retract(id, words[1])
            say(f"Retracted #{id}")
        elif retracted := ledger.retract_source(args.source, words[0]):
            say(f"Retracted {counted(len(retracted))} from {args.source}")
        else:
            raise InputError(f"no entry from the source {args.source!r} is left to retract")
