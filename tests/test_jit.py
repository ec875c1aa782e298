import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numba
import pytest
from photo_folder import photo, save

import viewmatch

SCRIPT = """
import sys
from viewmatch import Gallery

with Gallery(sys.argv[1]) as gallery:
    gallery.teach("taught.png", label="jar")
    print(gallery.recognize("asked.png"))
"""


def test_the_run_that_compiles_answers_to_the_last_digit_as_those_that_load_from_the_cache(tmp_path):
    save(tmp_path / "taught.png", photo("jar", 0))
    save(tmp_path / "asked.png", photo("jar", 10))
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "text": True}
    first, second = (subprocess.check_output([sys.executable, "-c", SCRIPT, name], **options) for name in "ab")
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert "label='jar'" in first
    assert second == first


def test_a_kernel_is_compiled_anew_when_a_constant_two_imports_away_changes(tmp_path):
    package = tmp_path / "viewmatch"
    package.mkdir()
    source = Path(viewmatch.__file__).parent
    for name in ("jit.py", "cores.py", "errors.py", "memory.py"):
        shutil.copy(source / name, package)
    shutil.copytree(source / "compiling", package / "compiling")
    (package / "__init__.py").touch()
    (package / "middle.py").write_text("from viewmatch import far\nSTEP = far.STEP\n")
    (package / "near.py").write_text(
        "from viewmatch.jit import kernel\nfrom viewmatch.middle import STEP\n@kernel\ndef step(): return STEP\n"
    )
    script = "from viewmatch.near import step; print(step(), sum(step.stats.cache_hits.values()))"
    printed = []
    for value in (1, 1, 2):
        (package / "far.py").write_text(f"STEP = {value}\n")
        printed.append(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split())
    assert printed == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_python_is_told_once_why_it_waits_and_not_when_it_does_not(tmp_path):
    script = (
        "import numpy as np; from viewmatch.geometry.homography import identity, product; "
        "product(identity(), np.eye(3))"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", script], check=True, **options).stderr for _ in range(2))
    assert first.count("Compiling") == 1
    assert second == ""


INTERRUPTED = """
import os, signal, sys, threading
from typing import NamedTuple
import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from viewmatch.jit import kernel

class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray

@kernel
def spin(steps):
    total = 0.0
    for step in range(steps):
        total += np.sin(step)
    return np.full(2, total)

@kernel
def arrays(steps): return spin(steps), np.zeros(3), np.zeros(3, np.uint8)
@kernel
def named(steps): return Pair(spin(steps), np.zeros(3))
@kernel
def nested(steps): return Pair(spin(steps), np.zeros(3)), np.zeros(3)

def interrupt(function):
    try:
        threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        function(30_000_000)
    except KeyboardInterrupt:
        print("interrupted")

signal.signal(signal.SIGINT, signal.default_int_handler)
for function in (arrays, named, nested):
    if sys.argv[1] == "compile":
        function(1)
    else:
        function.compile((numba.int64,))  # Or the interrupt could come while it is loaded.
        interrupt(function)  # Its first result.
        interrupt(function)
if sys.argv[1] == "compile":
    sys.exit()

def when_compiled(module, code, keep=JITCodeLibrary._object_compiled_hook):
    signal.raise_signal(signal.SIGINT)
    keep(module, code)

spin.targetctx.codegen()._engine.set_object_cache(when_compiled, JITCodeLibrary._object_getbuffer_hook)
try:
    spin(1)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C there")
def test_ctrl_c_in_a_kernel_or_in_the_compiler_is_a_plain_interrupt(tmp_path):
    (tmp_path / "kernels.py").write_text(INTERRUPTED)
    subprocess.run([sys.executable, "kernels.py", "compile"], cwd=tmp_path, check=True)
    done = subprocess.run([sys.executable, "kernels.py", "interrupt"], cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split().count("interrupted") == 7
    assert "Traceback" not in done.stderr


def test_only_the_release_of_numba_that_these_tests_run_on_can_be_installed():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    major, minor = numba.version_info.short
    assert f"numba>={major}.{minor},<{major}.{minor + 1}" in project["dependencies"]
