"""Each run is a new process, on a toy package whose files change between the runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import q2_dabench

FILES = {
    "__init__.py": "",
    "constants.py": "import numpy as np\nSCALE = 2.0\nWEIGHTS = np.array([100.0])\nUNUSED = 0\n",
    "inner.py": """
from q2_dabench.runtime.compiled import kernel
from .constants import SCALE

@kernel
def inner(x):
    return SCALE * x + 1
""",
    "outer.py": """
from q2_dabench.runtime.compiled import kernel
from . import constants
from .inner import inner

@kernel
def outer(x):
    return defined_later(x) + constants.WEIGHTS[0]

@kernel
def defined_later(x):
    return inner(x)

@kernel
def apart(x):
    return -x
""",
}
SCRIPT = """
import json
from toy.outer import apart, outer
value = outer(3.0)
apart(3.0)
print(json.dumps([value, [f.__name__ for f in (outer, apart) if f.stats.cache_misses]]))
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path / "toy"


def run(toy, **settings):
    """The outer kernel's value, and the kernels that had to be compiled."""
    environment = {name: text for name, text in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["PYTHONPATH"] = str(Path(q2_dabench.__file__).parents[1])
    command = [sys.executable, "-B", "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=toy.parent, env=environment | settings)
    return tuple(json.loads(printed))


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def cached(folder):
    return list(folder.rglob("*.nb[ic]"))


def test_a_change_in_another_file_recompiles_what_it_reaches_and_no_more(toy):
    assert run(toy) == (107, ["outer", "apart"])
    files = len(cached(toy))
    edit(toy / "constants.py", "UNUSED = 0", "UNUSED = 1")
    assert run(toy) == (107, [])
    edit(toy / "inner.py", "x + 1", "x + 2")
    assert run(toy) == (108, ["outer"])
    edit(toy / "constants.py", "2.0", "3.0")
    assert run(toy) == (111, ["outer"])
    edit(toy / "constants.py", "100.0", "200.0")
    assert run(toy) == (211, ["outer"])
    assert len(cached(toy)) == files > 0


@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_so_it_does_with_the_cache_outside_a_read_only_install(toy, tmp_path, variable):
    (toy / "__pycache__").touch()  # A file in the folder's place stops even root.
    settings = {"HOME": str(tmp_path / "cache"), variable: str(tmp_path / "cache")}
    assert run(toy, **settings) == (107, ["outer", "apart"])
    files = len(cached(tmp_path / "cache"))
    edit(toy / "constants.py", "2.0", "3.0")
    assert run(toy, **settings) == (110, ["outer"])
    assert len(cached(tmp_path / "cache")) == files > 0


def test_kernels_run_where_nothing_can_be_written(toy):
    blocked = toy / "__pycache__"
    blocked.touch()
    assert run(toy, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (107, ["outer", "apart"])
