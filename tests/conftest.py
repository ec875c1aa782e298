import signal
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# A background job ignores Ctrl-C, and so would the commands that tests interrupt. A handler is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of public pictures and videos, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public test data is not at ../shared/data")
    return DATA
