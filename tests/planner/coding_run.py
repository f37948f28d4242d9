"""A made-up coding agent, driven through the harness with no model."""

import json

from rankledger import Harness
from rankledger.eval.replay.needs import text_of
from rankledger.messages import Call, Message, returned, said

TASK = "Convert every invoice in the archive to euros and stop at the year 2019."


def source(name, functions=6):
    return "\n".join(
        f"def {name}_step_{n}(rows, limit):\n"
        f"    # The {name} pass {'abcdefgh'[n % 8] * 3} drops every row that is over the limit.\n"
        f"    return [row for row in rows if row.{name}_size_{n} < limit]\n"
        for n in range(functions)
    )


def numbered(text):
    return "\n".join(f"{n:>6}\t{line}" for n, line in enumerate(text.split("\n"), 1))


class Agent:
    def __init__(self, ledger, window=3000, goal="", first=TASK, **options):
        self.harness = Harness(None, ledger, goal=goal, window=window, **{"marks": False} | options)
        self.turns = []
        self._new = [said("user", first)]

    def call(self, tool, output, /, **arguments):
        id = f"c{self.harness.steps}"
        self._reply(Message("assistant", (Call(id, tool, json.dumps(arguments)),)))
        self._new = [returned(id, output)]

    def answer(self, message, *results):
        self._reply(message)
        self._new = list(results)

    def read(self, name, text=None):
        self.call("view", numbered(text or source(name)), path=f"src/{name}.py")

    def hear(self, text):
        self._reply(said("assistant", "Shall I go on?"))
        self._new = [said("user", text)]

    def work_until_cut(self, lines=12):
        while True:
            output = f"checked part {self.harness.steps}, all is well\n" * lines
            self.call("run", output, line="check")
            if self.turns[-1].cut:
                return

    def prompt(self, step=-1):
        return "\n".join(map(text_of, self.turns[step].prompt))

    def _reply(self, message):
        self.turns.append(self.harness.prepare(self._new))
        self.harness.commit(self.turns[-1], message)
