import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")


def failed_configuration(folder, *options, **environment):
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", folder, *options],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    return result.stderr


def test_a_missing_compiler_names_its_package(tmp_path):
    assert "apt install g++" in failed_configuration(tmp_path, CXX="no-such-compiler")


def test_a_missing_sqlite_header_names_its_package(tmp_path):
    hide_headers = [
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
    ]
    assert "apt install libsqlite3-dev" in failed_configuration(tmp_path, *hide_headers)
