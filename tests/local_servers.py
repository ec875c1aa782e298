"""A real MQTT broker, real RTSP cameras and a webhook, all on the loopback address."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
from paho.mqtt.client import CallbackAPIVersion, Client
from stream_server import publish

DEADLINE = 300
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def _listening(command, port, folder):
    def answers():
        assert server.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(answers)
            yield
        finally:
            server.terminate()


def broker(folder, port, *lines):
    """`lines` are further settings of Mosquitto."""
    settings = [f"listener {port} 127.0.0.1", f"user {getpass.getuser()}", *(lines or ["allow_anonymous true"])]
    (folder / "mosquitto.conf").write_text("\n".join([*settings, ""]))
    return _listening([MOSQUITTO, "-c", folder / "mosquitto.conf"], port, folder)


def rtsp_server(folder, port):
    lines = [f"rtspAddress: 127.0.0.1:{port}", "rtspTransports: [tcp]"]
    lines += [f"{listener}: false" for listener in ("rtmp", "hls", "webrtc", "srt")]
    (folder / "mediamtx.yml").write_text("\n".join([*lines, "paths:", "  all_others:", ""]))
    return _listening(["mediamtx", folder / "mediamtx.yml"], port, folder)


@contextmanager
def rtsp_camera(url, picture):
    """Sends whatever `picture()` gives, 25 times a second."""
    stop = threading.Event()

    def run():
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as container:
            publish(container, picture, lambda: not stop.wait(0.04))

    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Subscriber:
    """`retained` is the broker's table as a newcomer gets it, kept up to date. With a `name`, its session lasts."""

    def __init__(self, port, name="", login=None, authority=None):
        self.retained, self.events, self._port, self._subscribed = {}, [], port, threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=not name)
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_subscribe, self.client.on_message = lambda *_: self._subscribed.set(), self._note
        if login:
            self.client.username_pw_set(*login)
        if authority:
            self.client.tls_set(str(authority))

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port)
        self.client.loop_start()
        assert self._subscribed.wait(DEADLINE)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def wait_for(self, wanted):
        """None stands for a topic without a message."""
        wait_until(lambda: all(self.retained.get(topic) == payload for topic, payload in wanted.items()))

    def _note(self, _client, _data, message):
        if message.topic.endswith("/events"):
            self.events.append(json.loads(message.payload))
        elif message.payload:
            self.retained[message.topic] = message.payload.decode()
        else:
            self.retained.pop(message.topic, None)


@contextmanager
def webhook(*statuses):
    """Its URL, and the headers and event of each request. It answers with `statuses`, then 200; for None, never."""
    requests, answers, released = [], list(statuses), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            if (status := answers.pop(0) if answers else 200) is None:
                released.wait(DEADLINE)
                return
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            released.set()
            server.shutdown()
