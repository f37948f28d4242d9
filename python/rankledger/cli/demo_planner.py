"""The first part of `rankledger demo`: what the planner keeps of a coding agent's run."""

from __future__ import annotations

import re
import textwrap
from posixpath import basename

from ..eval.replay.comparison import PLANNER, replay_each
from ..eval.replay.sample import sample_run
from ..eval.replay.scoring import Recording, Score, Step
from ..ledger.tokens import estimate_tokens
from ..plan.kept_pages import parsed_arguments
from .replay import print_scores
from .terminal import rich_console, say

_WINDOW = 2200


def show_planner() -> None:
    recording = Recording(sample_run(), estimate_tokens)
    replays = replay_each(recording, _WINDOW)
    rich_console().print("The planner, on a coding agent's run\n", style="bold")
    rich_console().print(
        f"We wrote a short run of {len(recording.needs)} steps and {recording.tokens:,} tokens, "
        f"and replay it through a window of {_WINDOW:,}. The task:\n"
    )
    say(
        textwrap.fill(recording.messages[0].text, initial_indent="  ", subsequent_indent="  ")
        + "\n"
    )
    pairs = zip(replays[PLANNER], replays["sliding"], strict=True)
    for planned, slid in pairs:
        if slid.missing and not planned.missing and _show_edit(recording, planned):
            break
    print_scores({name: Score.of(steps) for name, steps in replays.items()})
    say("\nTo measure this on your own agent's logs:  rankledger replay LOG --window 16384")


def _show_edit(recording: Recording, step: Step) -> bool:
    """Shows what the prompt kept of the file that the step edits. False if it edits none."""
    calls = recording.messages[step.position].calls
    edit = parsed_arguments(calls[0]) if calls else {}
    if "old" not in edit:
        return False
    number = list(recording.needs).index(step.position) + 1
    rich_console().print(
        f"At step {number} the agent edits {edit['path']}, and copies the lines marked >. A "
        "sliding window has lost them by then. The planner's prompt has kept this of the file:\n"
    )
    of_file = re.compile(rf"## .*\b{re.escape(basename(edit['path']))}")
    is_of_file = False
    # A heading starts the lines of one call or file. The "[" ends them with their message.
    for line in (line for message in step.prompt for line in [*message.text.splitlines(), "["]):
        if line.startswith(("##", "[")):
            is_of_file = bool(of_file.match(line))
        if is_of_file:
            is_copied = bool(line) and line in edit["old"].splitlines()
            rich_console().print(
                f"{' >'[is_copied]} {line}", style="green" * is_copied, soft_wrap=True
            )
    say("")
    return True
