"""A small task and scripted models for the tests of the evaluation."""

import json
import os
import re
import signal
import threading
from pathlib import Path

from rankledger.errors import ModelError
from rankledger.models import Reply

PORTS = {"billing": "7001", "search": "7002", "login": "7003", "video": "7004"}


def write_task(path, runs=("first",)):
    """Each run settles four ports early, and fills the window with other work."""
    lines = []
    for run in runs:
        texts = [f"The {name} service listens on port {port}." for name, port in PORTS.items()]
        texts += [f"Reformatted file number {number} of the {run} run." for number in range(40)]
        lines += [{"run": run, "step": step, "text": text} for step, text in enumerate(texts, 1)]
        lines += [
            {
                "run": run,
                "question": f"Which port does {name} use?",
                "answer": port,
                "evidence": [step],
            }
            for step, (name, port) in enumerate(PORTS.items(), start=1)
        ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return "own", path


def without_latency(ladders):
    return [
        {**ladder, "policies": [{**row, "latency_ms": None} for row in ladder["policies"]]}
        for ladder in ladders
    ]


def by_policy(ladder):
    return {row["policy"]: row for row in ladder["policies"]}


def read_outcomes(folder):
    return [json.loads(line) for line in (folder / "outcomes.jsonl").read_text().splitlines()]


class PortReader:
    """Reads the port off its prompt, but never the video service's."""

    name = "port-reader"

    def __init__(self, fail_after=None):
        self.prompts = []
        self.fail_after = fail_after

    def generate(self, messages, **_):
        if len(self.prompts) == self.fail_after:
            raise ModelError("the server went away")
        prompt = "\n".join(message["content"] for message in messages)
        self.prompts.append(prompt)
        (service,) = re.findall(r"Which port does (\w+) use", prompt)
        found = re.search(rf"{service} service listens on port (\d+)", prompt)
        text = found[1] if found and service != "video" else "no idea"
        return Reply(text, prompt_tokens=100, generated_tokens=2)


class BatchingReader(PortReader):
    def __init__(self):
        super().__init__()
        self.batches = []

    def generate_batch(self, prompts):
        self.batches.append(len(prompts))
        return [self.generate(messages) for messages in prompts]


class ParallelReader(PortReader):
    """Answers nothing until two requests are in flight."""

    concurrency = 2

    def __init__(self):
        super().__init__()
        self.first_two = threading.Barrier(2)
        self.slots = threading.Semaphore(self.concurrency)

    def generate(self, messages, **_):
        assert self.slots.acquire(blocking=False), "more requests than the model allows"
        try:
            if not self.prompts:
                self.first_two.wait(timeout=60)
            return super().generate(messages)
        finally:
            self.slots.release()


class RemoteReader(PortReader):
    """Notes the processes that it runs in. With `crashes`, the first of them is killed."""

    def __init__(self, folder, *, crashes=False):
        super().__init__()
        self.folder, self.crashes = Path(folder), crashes
        self.folder.mkdir()

    def generate(self, messages, **_):
        (self.folder / f"{os.getpid()}.pid").touch()
        if self.crashes and not (self.folder / "crashed").exists():
            (self.folder / "crashed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().generate(messages)
