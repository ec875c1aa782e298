import os
import shutil
import subprocess
import sys
from pathlib import Path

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
    shutil.copy(Path(viewmatch.__file__).with_name("jit.py"), package)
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
