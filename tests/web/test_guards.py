"""Every request here goes to the test's own server on the loopback address. Foreign names appear in headers only."""

import socket
import ssl

import pytest
from served import PATIENCE, Served, certificate_options, photo, teach_things
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from viewmatch.cli import main
from viewmatch.errors import UsageError
from viewmatch.web.server import choose_access, listen, page_address
from viewmatch.web.token import kept_token


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    gallery = tmp_path_factory.mktemp("guards") / "things.gallery"
    teach_things(gallery)
    with Served(gallery, "--max-upload", 1) as server:
        yield server


def raw_connection(server):
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE)


def frames_of(server, host=None, **options):
    """The connection is made first, so `host` is a header and nothing more."""
    address = f"{server.url.replace('http', 'ws') if host is None else f'ws://{host}'}/api/frames"
    return connect(address, sock=raw_connection(server), proxy=None, open_timeout=PATIENCE, **options)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "other.example", "origin": "http://other.example"},
        {"host": "localhost.other.example"},
        {"host": "127.0.0.1.other.example"},
        {"host": "other.example@localhost"},
        {"host": "192.0.2.1"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_change_the_gallery(server, headers):
    assert server.client.get("/api/views/1/picture", headers=headers).status_code == 403
    assert server.client.delete("/api/labels?label=mug", headers=headers).status_code == 403
    assert server.counts()["mug"] == 2


@pytest.mark.parametrize("options", [{"origin": "http://other.example"}, {"host": "other.example"}], ids=str)
def test_another_site_cannot_open_the_socket(server, options):
    with pytest.raises(InvalidStatus, match="403"):
        frames_of(server, **options)


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "[::1]:9000", "127.0.0.1:9000"])
def test_loopback_names_are_accepted_on_any_port_for_the_sake_of_tunnels(server, host):
    assert server.client.get("/api/labels", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_the_page_may_load_only_from_its_server_and_cannot_be_framed(server):
    policy = server.client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_upload_is_refused_before_it_has_arrived(server, chunked):
    start = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n' + bytes(1_100_000 * chunked)
    length = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % 2_000_000 if chunked else b"Content-Length: 2000000\r\n\r\n"
    head = b"POST /api/recognize HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\n"
    with raw_connection(server) as connection:
        connection.sendall(head + length + start)
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_the_limit_is_named_and_holds_for_frames_too(server):
    assert "1 MB" in server.post("teach", bytes(1_100_000), label="large").json()["error"]
    with frames_of(server) as frames, pytest.raises(ConnectionClosedError):
        frames.send(bytes(1_100_000))
        frames.recv(PATIENCE)


def test_it_listens_on_the_loopback_address_by_default():
    with listen(None, 0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_token_lets_the_server_answer_to_other_names():
    access = choose_access(None, ["Lab.example"], 1, "token")
    assert access.token and access.owns("lab.example:8000") and access.owns("192.0.2.1")
    assert not access.owns("other.example")
    assert page_address("2001:db8::1", 8000, True, "a&b") == "https://[2001:db8::1]:8000/?token=a%26b"


@pytest.mark.parametrize(("host", "names"), [("0.0.0.0", []), ("", []), ("::", []), (None, ["lab.example"])])
def test_only_the_loopback_address_goes_without_a_token(host, names):
    with pytest.raises(UsageError, match="loopback"):
        choose_access(host, names, 1, None)


def test_the_token_outlives_a_restart_in_a_file_of_the_users_own(server, tmp_path):
    with Served(server.gallery, home=tmp_path) as guarded:
        first = guarded.printed
        guarded.stop()
        guarded.start()
        assert guarded.printed == first
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file() and "numba" not in path.parts)
    assert first.endswith(f"?token={file.read_text().strip()}") and file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("text", "mode"), [(b"known", 0o644), (b"", 0o600), (b"\xff \0", 0o600)])
def test_a_token_that_others_could_read_or_that_is_garbled_is_replaced(tmp_path, text, mode):
    (file := tmp_path / "token").write_bytes(text)
    file.chmod(mode)
    token = kept_token(file)
    assert len(token) >= 32 and kept_token(file) == token and list(tmp_path.iterdir()) == [file]


def test_without_a_place_to_keep_it_there_is_still_a_token(server, tmp_path):
    (tmp_path / "home").touch()
    with Served(server.gallery, home=tmp_path / "home") as guarded:
        assert guarded.client.get("/api/labels").status_code == 401
        assert guarded.client.get(guarded.printed).status_code == 200


def test_by_default_the_printed_token_is_needed(server, tmp_path):
    with Served(server.gallery, home=tmp_path) as guarded:
        token = guarded.printed.partition("?token=")[2]
        for path in (
            "/",
            "/static/main.js",
            "/api/labels",
            "/openapi.json",
            "/api/labels?token=",
            "/api/labels?token=é",
        ):
            assert guarded.client.get(path).status_code == 401
        assert guarded.client.get("/api/labels", headers={"authorization": "Bearer wrong"}).status_code == 401
        with pytest.raises(InvalidStatus, match="403"):
            frames_of(guarded)

        bearer = {"authorization": f"Bearer {token}"}
        assert guarded.client.get("/api/labels", headers=bearer).status_code == 200
        assert guarded.client.get("/api/labels", headers=bearer | {"host": "other.example"}).status_code == 403
        with frames_of(guarded, additional_headers=bearer) as frames:
            frames.send(photo("mug"))
            assert '"label":"mug"' in frames.recv(PATIENCE)

        assert "HttpOnly; SameSite=Strict" in guarded.client.get(guarded.printed).headers["set-cookie"]
        assert guarded.counts()["mug"] == 2


def test_https_with_a_token_from_the_environment(server, tmp_path):
    options = certificate_options(tmp_path)
    trust = ssl.create_default_context(cafile=options[1])
    with Served(server.gallery, "--host", "127.0.0.1", *options, token="a;b", verify=trust) as secure:
        assert secure.printed == f"https://127.0.0.1:{secure.port}/"
        refusal = secure.client.get("/api/labels")
        assert refusal.status_code == 401 and "VIEWMATCH_TOKEN" in refusal.json()["error"]
        assert "VIEWMATCH_TOKEN" in secure.client.get("/", headers={"accept": "text/html"}).text
        assert "Secure" in secure.client.get("/", params={"token": "a;b"}).headers["set-cookie"]
        assert secure.counts()["mug"] == 2
        assert secure.client.get("/", headers={"origin": f"http://127.0.0.1:{secure.port}"}).status_code == 403


def test_a_start_that_cannot_work_says_why(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("VIEWMATCH_TOKEN", "token")
    junk = tmp_path / "junk"
    junk.write_text("neither a gallery nor a certificate" * 9)
    for arguments, status, cause in (
        ([server.gallery], 1, "already in use"),
        ([server.gallery, "--cert", junk], 2, "go together"),
        ([server.gallery, "--cert", junk, "--key", junk], 1, "PEM"),
        ([server.gallery, "--cert", tmp_path / "none", "--key", junk], 1, "No such file"),
        ([server.gallery, "--allow-host", "https://lab.example"], 2, "without scheme"),
        ([junk], 1, "not a gallery"),
    ):
        assert main(["serve", *map(str, arguments), "--port", str(server.port)]) == status
        assert cause in capsys.readouterr().err
