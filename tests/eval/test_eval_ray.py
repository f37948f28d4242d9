import os
import socket
from pathlib import Path

import pytest
from eval_parts import PortReader, RemoteReader, without_latency, write_task

from rankledger.errors import LedgerError, ModelError
from rankledger.eval import evaluate


@pytest.fixture(scope="module")
def cluster():
    """Two nodes on loopback."""
    with pytest.MonkeyPatch.context() as patch:
        # Otherwise Ray finds the machine's address by opening a socket to a public one.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        pytest.importorskip("ray")
        from ray._private import node, ray_constants
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, (
            "ray was imported before its settings were made"
        )
        # Even with usage statistics off, this process asks the clouds' metadata addresses.
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        started = Cluster(enable_token_auth=False)
        try:
            for _ in range(2):
                started.add_node(node_ip_address="127.0.0.1", no_monitor=True)
            yield started
        finally:
            started.shutdown()


@pytest.fixture
def sweep(tmp_path):
    task = write_task(tmp_path / "ports.jsonl", ("first", "second"))

    def run(out, model, **options):
        options = {
            "policies": ["off", "random", "vector", "ranked"],
            "window": 400,
            "k": 2,
            **options,
        }
        return without_latency(evaluate([task], out=tmp_path / out, models=[model], **options))

    return run


def test_two_nodes_give_the_serial_results_and_their_answers_come_home(cluster, sweep, tmp_path):
    serial = sweep("serial", PortReader())
    assert sweep("ray", RemoteReader(tmp_path / "workers"), ray=cluster.address) == serial
    workers = {int(file.stem) for file in (tmp_path / "workers").glob("*.pid")}
    assert len(workers - {os.getpid()}) == 2
    for cell in (tmp_path / "ray" / "cells").iterdir():
        cell.unlink()
    assert sweep("ray", PortReader(fail_after=0)) == serial


def test_a_killed_worker_changes_nothing(cluster, sweep, tmp_path):
    model = RemoteReader(tmp_path / "workers", crashes=True)
    assert sweep("ray", model, ray=cluster.address) == sweep("serial", PortReader())
    assert (tmp_path / "workers" / "crashed").exists()


def test_an_error_on_a_worker_arrives_as_itself(cluster, sweep):
    with pytest.raises(ModelError, match=r"^the server went away$"):
        sweep("ray", PortReader(fail_after=0), ray=cluster.address)


def test_a_wrong_address_is_refused_at_once(cluster, sweep):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LedgerError, match="cannot join a Ray cluster"):
            sweep("ray", PortReader(), ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(LedgerError, match="must be HOST:PORT or auto"):
        sweep("ray", PortReader(), ray="local")


def test_a_lost_node_changes_nothing(cluster, sweep):
    def remove_node(done, total):
        if done and cluster.worker_nodes:
            cluster.remove_node(next(iter(cluster.worker_nodes)))

    spread = sweep("ray", PortReader(), ray=cluster.address, progress=remove_node)
    assert spread == sweep("serial", PortReader())
    assert not cluster.worker_nodes
    cluster.add_node(node_ip_address="127.0.0.1")
