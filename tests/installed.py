"""`make newest` tests the default install, which lacks the extra `learned`. Everywhere else its tests must run."""

from importlib.util import find_spec

from viewmatch.recognition.methods import METHODS

INSTALLED_METHODS = [name for name in METHODS if name != "learned" or find_spec("onnxruntime")]
