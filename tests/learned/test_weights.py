"""Getting the network: each way to fail ends in one line. The hub here is a server of the test's own."""

import hashlib
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from command_line import PROGRAM, run
from huggingface_hub import hf_hub_download
from PIL import Image

from viewmatch import Gallery, ViewmatchError
from viewmatch.demo.rendering import on_backdrop, render
from viewmatch.features.dinov2 import weights


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    Image.fromarray(on_backdrop(render("mug", 0))).save(folder / "mug.png")
    with Gallery(folder / "things.gallery") as gallery:
        gallery.teach(folder / "mug.png", "mug")
    return ["recognize", str(folder / "things.gallery"), str(folder / "mug.png"), "--method", "learned"]


@pytest.fixture(scope="module")
def real_file():
    weights.read_weights()
    return hf_hub_download(weights.REPOSITORY, weights.FILE, revision=weights.REVISION, local_files_only=True)


@pytest.fixture
def hub(tmp_path):
    """Serves something that is not the weights, or another `status`, to a user with an empty cache. None hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            server.told.append(str(self.headers))
            if server.status is None:
                return
            self.send_response(server.status)
            self.send_header("Content-Length", "7")
            self.send_header("ETag", f'"{hashlib.sha256(b"garbage").hexdigest()}"')
            self.send_header("X-Repo-Commit", weights.REVISION)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"garbage")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.told, server.status = [], [], 200
        inherited = {name: value for name, value in os.environ.items() if name != weights.VARIABLE}
        server.environment = inherited | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HOME": str(tmp_path / "home"),
            "HF_TOKEN": "hf_made_up",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def errors(outcome):
    assert outcome.status == 1 and not outcome.out and "Traceback" not in outcome.err
    return [line for line in outcome.messages if line.startswith("error: ")]


def test_the_default_imports_nothing_of_the_extra_and_its_absence_is_explained(call):
    script = f"""
import sys
from viewmatch.cli import main
extra = {{"onnx", "onnxruntime", "huggingface_hub", "safetensors"}}
assert main({call[:3]}) == 0
assert not extra & sys.modules.keys()
sys.modules.update(dict.fromkeys(extra))
sys.exit(main({call}))
"""
    outcome = run(sys.executable, "-c", script)
    (line,) = outcome.messages
    assert outcome.status == 1 and "mug" in outcome.out and "viewmatch[learned]" in line


def test_a_download_asks_for_the_file_alone_without_the_users_token_and_refuses_a_broken_one(call, hub):
    (line,) = errors(run(*PROGRAM, *call, env=hub.environment))
    assert "is damaged" in line and "delete it" in line
    assert set(hub.asked) == {f"/{weights.REPOSITORY}/resolve/{weights.REVISION}/{weights.FILE}"}
    assert not any("hf_made_up" in headers for headers in hub.told)


@pytest.mark.parametrize(("status", "offline", "cause"), [(404, "0", "404"), (503, "0", "503"), (200, "1", "OFFLINE")])
def test_a_failed_download_names_its_cause_and_points_to_the_local_file(call, hub, status, offline, cause):
    hub.status = status
    outcome = run(*PROGRAM, *call, env=hub.environment | {"HF_HUB_OFFLINE": offline})
    assert errors(outcome) == outcome.messages and weights.VARIABLE in outcome.err
    assert cause in outcome.err and "connection" not in outcome.err


def test_without_a_network_the_download_is_tried_once(call, hub):
    hub.status = None
    (line,) = errors(run(*PROGRAM, *call, env=hub.environment))
    assert "check the connection" in line and len(hub.asked) == 1


@pytest.mark.skipif(not shutil.which("strace"), reason="strace sees the connections that compiled libraries open")
def test_with_the_weights_there_no_command_opens_a_connection_or_leaves_a_trace(call, hub, real_file, tmp_path):
    _, gallery, picture, *learned = call
    commands = [
        call,
        ["locate", gallery, picture, *learned],
        ["teach", gallery, picture, "--label", "mug"],
        ["watch", gallery, str(Path(picture).parent), *learned],
        ["list", gallery],
        ["export", gallery, str(tmp_path / "export")],
    ]
    script = f"from viewmatch.cli import main; assert not any(main(command) for command in {commands})"
    (home := tmp_path / "user").mkdir()
    given = {name: value for name, value in hub.environment.items() if not name.endswith("_DISABLE_TELEMETRY")}
    given |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(home))
    given["HF_HUB_CACHE"] = real_file.split("models--")[0]
    # Each attempt is made to fail, so that nothing leaves the machine even if this test does.
    calls = "connect,sendto,sendmsg,sendmmsg"
    tracing = (
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        tmp_path / "calls",
        "-e",
        calls,
        "-e",
        f"inject={calls}:error=EPERM",
    )
    outcome = run(*tracing, sys.executable, "-c", script, env=given)
    assert outcome.status == 0, outcome.err
    assert "AF_INET" not in (tmp_path / "calls").read_text()
    assert not [path for path in home.rglob("*") if path.is_file() and "numba" not in path.parts]


def test_weights_that_are_cached_or_named_need_no_network(hub, real_file):
    program = sys.executable, "-c", "from viewmatch.features.dinov2.weights import read_weights; read_weights()"
    cache = real_file.split("models--")[0]
    for given in ({"HF_HUB_CACHE": cache}, {weights.VARIABLE: real_file}):
        assert run(*program, env=hub.environment | given) == (0, "", "")
    assert not hub.asked


@pytest.mark.parametrize(("name", "words"), [("absent", "cannot read"), ("", "cannot read"), ("other", "is damaged")])
def test_a_named_file_must_be_the_weights(tmp_path, monkeypatch, name, words):
    (tmp_path / "other").write_bytes(b"other weights")
    monkeypatch.setenv(weights.VARIABLE, str(tmp_path / name))
    with pytest.raises(ViewmatchError, match=f"{words}.*{weights.VARIABLE}"):
        weights.read_weights()
