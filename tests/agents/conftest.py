import io

import pytest

from scripted_server import ScriptedServer


@pytest.fixture
def server():
    server = ScriptedServer()
    yield server
    server.close()


@pytest.fixture
def command(server, tmp_path, monkeypatch, capsys):
    """Runs a command against the scripted server. Returns its status, output and errors."""
    from rankledger.cli.main import main

    def run(*words, answers=(), typed=""):
        server.answers[:] = answers
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        status = main([*words[:1], "--model", "any", "--base-url", server.base_url, *words[1:]])
        return status, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run
