import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from ledger_parts import WordEmbedder, random_texts, random_vectors, ranking

from rankledger import Ledger, _core

SOURCES = Path(__file__).resolve().parents[2] / "csrc"
X86 = platform.machine() == "x86_64"
X86_FLAGS = {"kernels_avx2": ["-mavx2", "-mpopcnt"], "kernels_avx512": ["-mavx512bw", "-mpopcnt"]}


def build_check(folder, compiler, flags_by_file, link_flags=()):
    for source in [
        Path(__file__).with_name("kernels_check.cpp"),
        *SOURCES.glob("rank/kernels*.cpp"),
    ]:
        flags = flags_by_file.get(source.stem, [])
        command = [compiler, "-std=c++20", "-O2", *flags, "-I", SOURCES, "-c", source]
        subprocess.run(command, cwd=folder, check=True)
    subprocess.run([compiler, *link_flags, *folder.glob("*.o"), "-o", folder / "check"], check=True)
    return folder / "check"


def test_every_kernel_of_this_cpu_matches_the_portable_one(tmp_path):
    check = build_check(tmp_path, "c++", X86_FLAGS if X86 else {})
    assert subprocess.check_output([check], text=True).split() == _core.kernels()


@pytest.mark.skipif(not X86, reason="NEON runs natively here")
def test_the_neon_kernels_match_the_portable_ones_under_qemu(tmp_path):
    if not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")):
        pytest.skip("needs g++-aarch64-linux-gnu and qemu-user")
    check = build_check(tmp_path, "aarch64-linux-gnu-g++", {}, ["-static"])
    assert subprocess.check_output(["qemu-aarch64", check], text=True) == "neon\nportable\n"


@pytest.mark.parametrize("dim", [1, 3, 33, 100, 385])
def test_every_kernel_ranks_a_ledger_alike(tmp_path, dim):
    queries = list(zip(random_texts(10, seed=1), random_vectors(10, dim, seed=1), strict=True))
    rankings = []
    with Ledger(tmp_path / "l", embedder=WordEmbedder(dim)) as ledger:
        ledger.write_many(random_texts(2100), vectors=random_vectors(2100, dim))
        try:
            for name in _core.kernels():
                _core.use_kernel(name)
                assert ledger.info()["kernel"] == name
                rankings.append([ranking(ledger.recall(q, vector=v)) for q, v in queries])
        finally:
            _core.use_kernel(_core.kernels()[0])
    assert all(len(hits) == 8 for hits in rankings[0])
    assert all(other == rankings[0] for other in rankings)
