"""Spreads cells over a Ray cluster."""

from __future__ import annotations

import logging
import socket
import tempfile
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import LedgerError, missing_extra
from .answers import AnswerCache
from .cell import Cell
from .outcome import Outcome
from .worker import Worker

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise missing_extra("--ray", "ray") from error

_MOST_ATTEMPTS = 3
_SECONDS_TO_CONNECT = 10
_Rows = list[tuple[str, str]]


class ClusterError(LedgerError, RuntimeError):
    """The cluster cannot be reached, or cannot finish a cell."""


class _RemoteWorker:
    """Nodes share no disk, so cached answers travel with the cells and their outcomes."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="rankledger-")
        self._answers = AnswerCache()
        self._worker = Worker(Path(self._scratch.name), self._answers)

    def run(self, cell: Cell, known: _Rows) -> tuple[list[Outcome], _Rows]:
        self._answers.add_rows(known)
        before = len(self._answers)
        return self._worker.run(cell), self._answers.rows(before)


@dataclass
class _Seat:
    """A node's one worker: a second would load a second copy of the model."""

    actor: Any
    answers_sent: int = 0

    @classmethod
    def on(cls, node: str) -> _Seat:
        here = NodeAffinitySchedulingStrategy(node, soft=False)
        remote: Any = ray.remote(_RemoteWorker)
        return cls(remote.options(num_cpus=0, scheduling_strategy=here).remote())

    def start(self, cell: Cell, answers: AnswerCache) -> Any:
        rows = answers.rows(self.answers_sent)
        self.answers_sent += len(rows)
        return self.actor.run.remote(cell, rows)


def run_on_cluster(
    cells: Sequence[Cell], answers: AnswerCache, address: str
) -> Iterator[tuple[Cell, list[Outcome]]]:
    """Each cell as it ends. The cell of a worker that dies is run again."""
    waiting = deque(cells)
    attempts: Counter[str] = Counter()
    seats: dict[str, _Seat] = {}
    running: dict[Any, tuple[str, Cell]] = {}
    with _connected(address):
        while waiting or running:
            busy = {node for node, _ in running.values()}
            for node in _nodes():
                if waiting and node not in busy:
                    seats[node] = seats.get(node) or _Seat.on(node)
                    cell = waiting.popleft()
                    running[seats[node].start(cell, answers)] = node, cell
            if not running:
                raise ClusterError(f"the Ray cluster at {address} has no node with a CPU")
            (ended,), _ = ray.wait(list(running))
            node, cell = running.pop(ended)
            try:
                outcomes, rows = ray.get(ended)
            except RayTaskError as error:
                raise error.cause from error
            except RayError as error:
                del seats[node]
                attempts[cell.id] += 1
                if attempts[cell.id] == _MOST_ATTEMPTS:
                    place = f"{cell.case.name}, {cell.policy_name}"
                    raise ClusterError(f"workers keep dying on {place}: {error}") from error
                waiting.append(cell)
            else:
                answers.add_rows(rows)
                yield cell, outcomes


def _nodes() -> list[str]:
    nodes: Any = ray.nodes()  # type: ignore[no-untyped-call]
    return [node["NodeID"] for node in nodes if node["Alive"] and node["Resources"].get("CPU")]


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    try:
        _require_listener(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise ClusterError(f"cannot join a Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    if address == "auto":
        return
    head = urlsplit(address if "://" in address else f"//{address}")
    if not (head.hostname and head.port):
        raise ValueError("the address must be HOST:PORT or auto")
    socket.create_connection((head.hostname, head.port), _SECONDS_TO_CONNECT).close()
