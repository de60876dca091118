import importlib
import shutil
import sys
from pathlib import Path

import pytest

from ccframe.plugin import jit
from tests.build.test_faults import room_for

FILES = {
    "constants": "FACTOR = 2\nOFFSET = 100\nUNUSED = 0\n",
    "inner": (
        "import constants\nfrom ccframe.plugin.jit import kernel\n"
        "@kernel\ndef scaled(x):\n    return x * constants.FACTOR\n"
    ),
    "outer": (
        "from constants import OFFSET\nfrom inner import scaled\nfrom ccframe.plugin.jit import kernel\n"
        "@kernel\ndef shifted(x):\n    return scaled(x) + OFFSET\n"
    ),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports the files anew. Gives the kernel's result for 1, and whether it came from the cache."""
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(jit, "_COMPILER_FILES", [shutil.copy(file, tmp_path) for file in jit._COMPILER_FILES])

    def run():
        jit._digest_of.cache_clear()
        shifted = importlib.import_module("outer").shifted
        result = shifted(1)
        for name in FILES:
            del sys.modules[name]
        return result, bool(shifted.stats.cache_hits)

    return run


def edit(path: Path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("constants.py", "OFFSET = 100", "OFFSET = 200", (202, False)),
        ("constants.py", "FACTOR = 2", "FACTOR = 3", (103, False)),
        ("inner.py", "x *", "x +", (103, False)),
        ("simd.py", "BYTES = 16, 64", "BYTES = 8, 32", (102, False)),
        ("constants.py", "UNUSED = 0", "UNUSED = 1", (102, True)),
    ],
)
def test_a_kernel_is_compiled_again_when_what_it_uses_changes(run, tmp_path, file, old, new, expected):
    assert run() == (102, False)
    edit(tmp_path / file, old, new)
    assert run() == expected


def test_a_full_disk_or_a_broken_entry_costs_only_time(run, tmp_path):
    run()
    edit(tmp_path / "outer.py", "+ OFFSET", "- OFFSET  ")
    with room_for(2000):  # the index fits, and the code does not
        assert run() == (-98, False)
    assert run() == (-98, False)
    for index in tmp_path.glob("__pycache__/*.nbi"):
        index.write_bytes(b"")
    assert [run(), run()] == [(-98, False), (-98, True)]
