from __future__ import annotations

import argparse

from ..errors import FormatError
from .ledger_options import add_ledger_arguments, open_existing
from .terminal import counted, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ledger_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with open_existing(args) as ledger:
        problems = ledger.check()
    for problem in problems:
        say(problem)
    if problems:
        raise FormatError(f"{args.ledger}: found {counted(len(problems), 'problem', 'problems')}")
    say(f"{args.ledger} is sound, and its indexes are rebuilt")
