import re
from pathlib import Path

import pytest
from command_line import viewmatch
from stream_server import certificate

from viewmatch.service.config import read_config

CAMERA = '[cameras.yard]\nstream = "rtsp://me:hunter2@127.0.0.1:1/a"\ngallery = "yard.gallery"\n'
pytestmark = pytest.mark.usefixtures("gallery")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "cameras: it is missing"),
        ("[[cameras]]", "cameras: should be a table"),
        (CAMERA + "fsp = 5", "cameras.yard.fsp: there is no such key; did you mean fps?"),
        (CAMERA + "fps = 0", "cameras.yard.fps: should be greater"),
        (CAMERA + "hold = nan", "cameras.yard.hold: should be a finite"),
        (CAMERA + 'hold = "hunter2"', "cameras.yard.hold: should be a valid number"),
        (CAMERA + 'watch = ["zones", "hunter2"]', "cameras.yard.watch[2]: should be 'zones', 'objects' or 'place'"),
        (CAMERA + 'trust = "yard.mp4"', "cameras.yard.trust: should be a readable certificate"),
        (CAMERA.replace("://", ":/"), "cameras.yard.stream: should be a URL"),
        (CAMERA.replace("hunter2", "${NO_SUCH}"), "cameras.yard.stream: the environment has no variable NO_SUCH"),
        (CAMERA.replace("yard.gallery", "hunter2"), "cameras.yard.gallery: there is no such file"),
        (CAMERA.replace("yard.gallery", "yard.mp4"), "cameras.yard.gallery: "),
        (CAMERA.replace('/a"', "/a"), "not valid TOML"),
        (CAMERA + '[mqtt]\nhost = "mqtt://me:hunter2@127.0.0.1"', "mqtt.host: should be a name or an address"),
        (CAMERA + '[mqtt]\nhost = "::1"\npassword = "hunter2"', "mqtt.password: needs a username"),
        (CAMERA + '[mqtt]\nhost = "127.0.0.1"\ntopic = "a/#"', "mqtt.topic: should be words"),
        (CAMERA + '[mqtt]\nhost = "127.0.0.1"\ncert = "yard.mp4"', "mqtt.cert: should be a PEM certificate"),
        (CAMERA + '[webhooks]\nurl = "hunter2"', "webhooks: should be a list, each under [[webhooks]]"),
        (CAMERA + '[[webhooks]]\nurl = "file:///hunter2"', "webhooks[1].url: should be a URL"),
        (
            CAMERA + '[[webhooks]]\nurl = "http://127.0.0.1"\nheaders.Key = "hunter2\\nA: b"',
            "[1].headers.Key: a header",
        ),
        (CAMERA + '[snapshots]\nfolder = "yard.mp4/a"', "snapshots.folder: should be a folder"),
    ],
)
def test_a_mistake_is_named_by_its_key_and_no_value_is_shown(text, complaint):
    Path("home.toml").write_text(text)
    done = viewmatch("run", "home.toml", "--check")
    assert (done.status, done.out) == (2, "")
    assert complaint in done.err
    assert "hunter2" not in done.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_check_starts_nothing_whichever_editor_saved_the_file(encoding):
    text = CAMERA.replace("yard]", '"Hof süd"]') + '[snapshots]\nfolder = "new"\n'
    Path("home.toml").write_text(text, encoding, newline="\r\n")
    done = viewmatch("run", "home.toml", "--check")
    assert (done.status, done.out, Path("new").exists()) == (0, "", False)


def test_secrets_come_from_the_environment_and_paths_count_from_the_file(tmp_path, monkeypatch):
    mqtt = '[mqtt]\nhost = "127.0.0.1"\nusername = "$${NAME}"\npassword = "${KEY}"'
    Path("home.toml").write_text(CAMERA.replace("hunter2", "${KEY}") + mqtt)
    monkeypatch.chdir(tmp_path.parent)
    config = read_config(tmp_path / "home.toml", {"KEY": "p@ss/#1"})
    assert config.cameras["yard"].stream == "rtsp://me:p%40ss%2F%231@127.0.0.1:1/a"
    assert (config.mqtt.username, config.mqtt.password) == ("${NAME}", "p@ss/#1")
    assert config.cameras["yard"].gallery.samefile(tmp_path / "yard.gallery")
    assert not re.search("p@ss|p%40ss", repr(config))


def test_the_guides_file_is_valid():
    guide = (Path(__file__).parents[2] / "docs" / "service.md").read_text(encoding="utf-8")
    certificate(Path("ca.pem"), "authority")
    Path("home.toml").write_text("\n".join(re.findall(r"```toml\n(.*?)```", guide, re.DOTALL)))
    config = read_config(Path("home.toml"), dict.fromkeys(re.findall(r"\$\{(\w+)\}", guide), "secret"))
    assert config.mqtt and config.webhooks and config.snapshots
