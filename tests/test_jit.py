import os
import subprocess
import sys

from photo_folder import photo, save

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
