"""The command as users run it, with Mosquitto and RTSP streams."""

import gc
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import psutil
import pytest
from command_line import PROGRAM, run
from local_servers import MOSQUITTO, Subscriber, broker, free_port, rtsp_camera, rtsp_server, wait_until, webhook
from painted_places import place, shot
from painted_yard import frame
from PIL import Image
from stream_server import certificate
from video_files import write_video

from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.media import live
from viewmatch.media.frames import Frame
from viewmatch.media.picture import Picture
from viewmatch.service.config import read_config
from viewmatch.service.running import Runner

needs_broker = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")
needs_cameras = pytest.mark.skipif(not shutil.which("mediamtx"), reason="the RTSP server mediamtx is not on the PATH")
pytestmark = pytest.mark.usefixtures("gallery")


def camera(name="yard", stream="yard.mp4", more="hold = 0.5"):
    return f'[cameras.{name}]\nstream = "{stream}"\ngallery = "yard.gallery"\n{more}\n'


def mqtt(port, more=""):
    return f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{more}\n'


def finished(text, **options):
    Path("home.toml").write_text(text)
    return run(*PROGRAM, "run", "home.toml", **options)


@contextmanager
def service(text):
    Path("home.toml").write_text(text)
    with (
        Path("out").open("w") as out,
        Path("err").open("w") as err,
        subprocess.Popen([*PROGRAM, "run", "home.toml"], stdout=out, stderr=err) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def printed():
    return [json.loads(line) for line in Path("out").read_text().split("\n")[:-1]]


def states(events, camera, name):
    return [event["state"] for event in events if (event["camera"], event["name"]) == (camera, name)]


def test_a_recording_gives_an_event_for_each_lasting_change_with_its_time_and_snapshot():
    start = datetime.now(UTC)
    done = finished(camera() + '[snapshots]\nfolder = "seen"')
    assert (done.status, done.messages) == (0, [])
    assert [(one["kind"], one["name"], one["previous"], one["state"]) for one in done.records] == [
        ("camera", None, None, "online"),
        ("zone", "door", None, "shut"),
        ("zone", "lamp", None, "off"),
        ("zone", "door", "shut", "open"),
    ]
    assert start < datetime.fromisoformat(done.records[-1]["time"]) < datetime.now(UTC)
    assert np.abs(np.array(Image.open(done.records[-1]["snapshot"]), int) - frame("open")).mean() < 6


def test_objects_and_the_place_are_watched_unless_the_file_says_otherwise(gallery):
    gallery.teach(on_backdrop(render("mug", 0)), "mug")
    gallery.teach(shot(place(2)), "hall", kind="scene")
    paste(desk := clutter(320, 240, 1), render("mug", 0), (160, 120))
    write_video(Path("desk.mp4"), [shot(place(2)).pixels] * 30 + [desk] * 70)
    done = finished(
        camera("all", "desk.mp4", "hold = 0.3") + camera("door", more='hold = 0.5\nonly = ["door"]\nwatch = ["zones"]')
    )
    assert states(done.records, "all", "mug") == ["absent", "present"]
    assert states(done.records, "all", None) == ["online", "hall", None]
    assert states(done.records, "all", "door") == [None]
    assert {(one["kind"], one["name"]) for one in done.records if one["camera"] == "door"} == {
        ("camera", None),
        ("zone", "door"),
    }


def test_a_broken_recording_fails_the_run_but_not_the_other_cameras():
    Path("broken.mp4").write_bytes(b"no video")
    done = finished(camera() + camera("broken", "broken.mp4"))
    assert (done.status, states(done.records, "broken", None)) == (1, ["offline"])
    assert states(done.records, "yard", "door") == ["shut", "open"]
    assert "Traceback" not in done.err


@needs_broker
@needs_cameras
def test_no_lasting_change_is_missed_while_a_camera_and_the_broker_come_and_go(gallery, tmp_path):
    port, rtsp, now = free_port(), free_port(), {"front": frame(), "back": frame()}
    urls = {name: f"rtsp://127.0.0.1:{rtsp}/{name}-hunter2" for name in now}
    lasting = "allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/"

    def film(name):
        return rtsp_camera(urls[name], lambda: now[name])

    def show(name, door):
        now[name] = frame(door)
        wait_until(lambda: states(printed(), name, "door")[-1:] == [door])

    with broker(tmp_path, port, *lasting), Subscriber(port, "recorder"):
        pass  # From now on the broker keeps the recorder's messages.
    with ExitStack() as stack:
        stack.enter_context(rtsp_server(tmp_path, rtsp))
        (hanging, _), (working, posted) = (stack.enter_context(hook) for hook in (webhook(*[None] * 99), webhook()))
        hooks = "".join(f'[[webhooks]]\nurl = "{url}/hunter2"\n' for url in (hanging, working))
        process = stack.enter_context(service("".join(camera(*one) for one in urls.items()) + mqtt(port) + hooks))
        wait_until(lambda: len(printed()) == 2)  # At the start, both cameras and the broker are down.
        stack.enter_context(film("front"))
        show("front", "shut")
        with broker(tmp_path, port, *lasting), Subscriber(port) as seen:
            seen.wait_for({"viewmatch/front/zones/door": "shut", "viewmatch/back/status": "offline"})
            with film("back"):
                seen.wait_for({"viewmatch/back/zones/door": "shut", "viewmatch/back/status": "online"})
            seen.wait_for({"viewmatch/back/status": "offline"})
            show("front", "open")
        show("front", "shut")
        show("front", "open")
        now["back"] = frame("open")
        stack.enter_context(film("back"))
        show("back", "open")
        with broker(tmp_path, port, *lasting), Subscriber(port, "recorder") as recorder:
            wait_until(lambda: all(event in recorder.events for event in printed()))
        with broker(tmp_path, port), Subscriber(port) as seen:  # This one has lost all that was retained.
            seen.wait_for({f"viewmatch/{name}/zones/door": "open" for name in now} | {"viewmatch/status": "online"})
            gallery.teach(frame(), "clear", zone="path/1", box=(120, 150, 80, 60))
            gallery.forget(zone="lamp")
            seen.wait_for({"viewmatch/front/zones/path%2F1": "clear", "viewmatch/front/zones/lamp": None})
            seen.wait_for({"viewmatch/back/zones/path%2F1": "clear", "viewmatch/back/zones/lamp": None})
            entities = [json.loads(text) for topic, text in seen.retained.items() if topic.startswith("homeassistant/")]
            assert sorted(
                (one["device"]["name"], one["name"], seen.retained[one["state_topic"]]) for one in entities
            ) == [(name, *zone) for name in ("back", "front") for zone in (("door", "open"), ("path/1", "clear"))]
            assert {seen.retained[each["topic"]] for one in entities for each in one["availability"]} == {"online"}
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
            seen.wait_for({"viewmatch/status": "offline"})
    assert states(printed(), "front", "door") == ["shut", "open", "shut", "open"]
    assert states(printed(), "back", "door") == ["shut", "open"]
    assert sorted(map(str, (event for _, event in posted))) == sorted(map(str, printed()))
    assert not re.search("hunter2|Traceback", Path("err").read_text())


@needs_broker
def test_a_killed_service_is_offline_and_its_successor_clears_what_was_forgotten_meanwhile(gallery, tmp_path):
    port = free_port()
    text = camera("dark", f"rtsp://127.0.0.1:{free_port()}/a") + camera() + mqtt(port)
    with broker(tmp_path, port), Subscriber(port) as seen:
        with service(text):
            seen.wait_for({"viewmatch/yard/zones/lamp": "off", "viewmatch/status": "online"})
        seen.wait_for({"viewmatch/status": "offline"})
        gallery.forget(zone="lamp")
        with service(text):
            seen.wait_for({"viewmatch/yard/zones/lamp": None, "viewmatch/yard/zones/door": "open"})
            wait_until(lambda: not any("yard_zones_lamp" in topic for topic in list(seen.retained)))


@needs_broker
def test_tls_checks_the_brokers_certificate_and_a_refused_password_is_explained(tmp_path):
    own, other = (
        certificate(tmp_path / name, "broker", "-addext", "subjectAltName=IP:127.0.0.1")
        for name in ("own.pem", "other.pem")
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", "passwords", "me", "hunter2"], check=True, capture_output=True)
    port, lines = free_port(), [f"certfile {own}", f"keyfile {own.with_suffix('.key')}", "password_file passwords"]

    def attempt(trust, password):
        more = f'trust = "{trust.name}"\nusername = "me"\npassword = "${{KEY}}"'
        done = finished(camera() + mqtt(port, more), env=os.environ | {"KEY": password})
        assert done.status == 0
        assert "hunter" not in done.out + done.err
        return done

    with broker(tmp_path, port, *lines), Subscriber(port, login=("me", "hunter2"), authority=own) as seen:
        assert "certificate verify failed" in attempt(other, "hunter2").err
        assert "it refuses: Not authorized" in attempt(own, "hunter3").err
        assert not seen.retained
        done = attempt(own, "hunter2")
        seen.wait_for({"viewmatch/yard/zones/door": "open", "viewmatch/status": "offline"})
        assert seen.events == done.records


@needs_broker
def test_memory_stays_flat_over_20000_frames_with_a_webhook_that_hangs(tmp_path, monkeypatch):
    port, sizes = free_port(), []

    def stream(*_, **__):
        for number in range(23_000):
            if number in (3000, 22_999):  # By the first, every cache and queue is full.
                gc.collect()
                sizes.append(psutil.Process().memory_info().rss)
            door, lamp = ("shut", "open")[number // 4 % 2], ("off", "on")[number // 50 % 2]
            yield Frame(Picture(frame(door, lamp).copy()), number, number / 5)

    monkeypatch.setattr(live, "read_stream", stream)
    with broker(tmp_path, port), webhook(*[None] * 99) as (url, _), Path("out").open("wb") as out:
        Path("home.toml").write_text(camera() + mqtt(port) + f'[[webhooks]]\nurl = "{url}"\ntimeout = 1')
        (runner := Runner(read_config(Path("home.toml")), out.fileno())).start()
        runner.cameras[0].thread.join()
        runner.stop()
    assert runner.cameras[0].answered == 23_000
    assert len(states(printed(), "yard", "door")) == 23_000 // 4
    assert sizes[1] - sizes[0] < 4_000_000
