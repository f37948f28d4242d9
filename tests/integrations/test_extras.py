"""A missing extra names its install command, and nothing else needs it."""

import subprocess
import sys

import pytest

OPTIONAL = [
    "starlette",
    "uvicorn",
    "mcp",
    "jinja2",
    "smolagents",
    "pypdf",
    "matplotlib",
    "ray",
    "mlx_lm",
    "torch",
]
WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))
from rankledger.cli.main import COMMANDS, main
"""


def without_extras(code, folder):
    command = [sys.executable, "-c", WITHOUT_EXTRAS + code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        (["serve", "--upstream", "http://127.0.0.1:1/v1"], "serve"),
        (["mcp", "new.ledger"], "mcp"),
        (["report", "new.ledger"], "report"),
    ],
)
def test_a_missing_extra_names_the_install_command(words, extra, tmp_path):
    done = without_extras(f"sys.exit(main({words}))", tmp_path)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f'pip install ".[{extra}]"' in line
    assert list(tmp_path.iterdir()) == []


def test_every_command_has_help_without_the_extras(tmp_path):
    code = """
from contextlib import suppress
for name in COMMANDS:
    with suppress(SystemExit):
        print(name, "failed with", main([name, "--help"]), file=sys.stderr)
"""
    done = without_extras(code, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "usage: rankledger serve" in done.stdout
