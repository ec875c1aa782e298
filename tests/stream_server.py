"""A network camera on the loopback address, which a test can unplug or freeze."""

import base64
import contextlib
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import av
import numpy as np
from PIL import Image

DEADLINE = 120


def numbered(number):
    """A picture that spells a number in sixteen black and white bars."""
    bits = (number >> np.arange(16)) & 1
    return np.broadcast_to(np.repeat(bits * 255, 8).astype(np.uint8)[None, :, None], (64, 128, 3)).copy()


def number_in(pixels):
    return int((pixels[32, 4::8, 0] > 127) @ (1 << np.arange(16)))


def publish(container, picture, keep_going):
    """Encode H.264 into an open container for as long as `keep_going` returns true."""
    stream = container.add_stream("libx264", rate=25, options={"tune": "zerolatency", "preset": "ultrafast", "g": "10"})
    stream.codec_context.height, stream.codec_context.width = picture().shape[:2]
    stream.codec_context.thread_count = 1
    while keep_going():
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(), format="rgb24")))


def certificate(path, name, *options):
    """A new certificate for this name, signed by itself unless OpenSSL's options say otherwise, and its `.key`."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path.with_suffix(".key")]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", path, *options]
    subprocess.run(command, check=True, capture_output=True)
    return path


class Camera:
    """Serves `/mjpeg` and `/mpegts` without end, and the bytes of `files` by their names."""

    def __init__(self, picture=numbered, login=None, files=None, certificate=None):
        self.picture, self.login, self.files, self.asked = picture, login, files or {}, []
        self.state, self.sent, self.viewers = "on", 0, 0
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.camera = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.set(state="off")
        self._server.shutdown()
        self._server.server_close()

    def set(self, **values):
        """`state` is "on", "off" (connections are closed) or "frozen" (they stay open and silent)."""
        with self._changed:
            vars(self).update(values)
            self._changed.notify_all()

    def add(self, **steps):
        with self._changed:
            self.set(**{name: getattr(self, name) + step for name, step in steps.items()})

    def wait_until(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, DEADLINE)

    def next_frame(self):
        with self._changed:
            self._changed.wait_for(lambda: self.state == "off", 0.01)  # This sets the frame rate.
            self._changed.wait_for(lambda: self.state != "frozen")
            self.add(sent=1)
            return self.state == "on"

    def newest(self):
        return self.picture(self.sent)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, path = self.server.camera, self.path.partition("?")[0]
        camera.asked.append(path)
        if camera.login and self.headers["Authorization"] != f"Basic {base64.b64encode(camera.login).decode()}":
            self._begin(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
        elif path[1:] in camera.files:
            with contextlib.suppress(OSError):
                self._send_file(camera.files[path[1:]])
        elif camera.state == "off" or path not in ("/mjpeg", "/mpegts"):
            self.send_error(404)
        else:
            camera.add(viewers=1)
            with contextlib.suppress(OSError, av.FFmpegError):
                getattr(self, f"_send_{path[1:]}")(camera)
            camera.add(viewers=-1)

    def _send_mjpeg(self, camera):
        self._begin(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        while camera.next_frame():
            Image.fromarray(camera.newest()).save(jpeg := BytesIO(), "JPEG", quality=90)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")

    def _send_mpegts(self, camera):
        self._begin(200, {"Content-Type": "video/mp2t"})
        with av.open(_Unfailing(self.wfile), "w", "mpegts", {"flush_packets": "1"}) as container:
            publish(container, camera.newest, lambda: camera.next_frame() and not self.wfile.closed)

    def _send_file(self, content):
        if self.path.endswith("?chunked"):
            self._begin(200, {"Transfer-Encoding": "chunked"})
            self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(content), content))
        else:
            self._begin(200, {"Content-Length": str(len(content))})
            self.wfile.write(content)

    def _begin(self, status, headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Unfailing:
    """PyAV prints the exceptions of a file that it writes to, so a viewer who has left closes the file instead."""

    def __init__(self, file):
        self._file = file

    def write(self, content):
        try:
            self._file.write(content)
        except OSError:
            self._file.close()
        return len(content)
