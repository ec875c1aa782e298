import re
from pathlib import Path

import pytest

import viewmatch

LAYERS = [
    "cli web",
    "evaluation batch demo",
    "drawing",
    "gallery",
    "tracking",
    "recognition",
    "matching",
    "density",
    "features",
    "geometry",
    "media",
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}


@pytest.mark.parametrize("package", DEPTH)
def test_imports_point_down_and_never_to_opencv(package):
    sources = "\n".join(path.read_text("utf-8") for path in (Path(viewmatch.__file__).parent / package).rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) viewmatch\.(\w+)", sources))
    assert imported
    assert not {other for other in imported if DEPTH.get(other, len(LAYERS)) < DEPTH[package]}
    assert "import cv2" not in sources
