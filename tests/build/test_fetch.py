"""Against unreliable servers on loopback."""

import os
import shutil
import signal
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from ccframe import InputError
from ccframe.build.fetch import fetch
from tests.build.test_faults import room_for

DATA = bytes(range(251)) * 400
CERTIFICATE_VARIABLES = ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
MONDAY, TUESDAY = ({"Last-Modified": formatdate(day * 86_400, usegmt=True)} for day in (4, 5))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("ccframe.build.fetch._PAUSES", (0, 0))


@pytest.fixture
def site():
    """Each of its `faults` spoils one answer: a status, or the size at which the transfer is cut."""
    site = SimpleNamespace(data=DATA, faults=[], starts=[], has_ranges=True, heeds_if_range=True)
    site.headers, site.conditions, site.pause = MONDAY, [], None

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.starts.append(asked := int(self.headers.get("Range", "bytes=0-")[6:-1]))
            site.conditions.append(condition := self.headers["If-Range"])
            is_stale = site.heeds_if_range and condition not in (None, *site.headers.values())
            start, size = asked * (site.has_ranges and not is_stale), len(site.data)
            fault = site.faults.pop(0) if site.faults else size
            if fault < 600 or start >= size:
                self.send_response(fault if fault < 600 else 416)
                if site.pause:
                    self.send_header("Retry-After", site.pause)
                return self.end_headers()
            self.send_response(206 if start else 200)
            if start:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            self.send_header("Content-Length", str(size - start))
            for header in site.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(site.data[start:fault])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        site.server = server
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        site.url = f"http://127.0.0.1:{server.server_port}/all.tgz"
        yield site
        server.shutdown()


def test_a_cut_transfer_goes_on_for_as_long_as_it_gets_further(site, tmp_path):
    site.faults, steps = [503, 1000, 2000, 429, 3000, 4000], []
    assert fetch(site.url, tmp_path, lambda *step: steps.append(step)).read_bytes() == DATA
    assert site.starts == [0, 0, 1000, 2000, 2000, 3000, 4000] and steps[-1] == (len(DATA), len(DATA))


@pytest.mark.parametrize(
    ("change", "starts"),
    [
        ({}, [5000]),
        ({"has_ranges": False}, [5000, 0]),
        ({"data": DATA[::-1], "headers": TUESDAY}, [5000, 0]),
        ({"data": DATA[::-1], "headers": TUESDAY, "heeds_if_range": False}, [5000, 0]),
        ({"data": DATA[1:5001], "headers": TUESDAY}, [5000, 0]),
        ({"data": DATA[1:2000]}, [5000, 0]),
    ],
)
def test_a_later_command_continues_unless_that_would_be_wrong(site, tmp_path, change, starts):
    site.faults = [5000, 503, 503]
    with pytest.raises(InputError, match=r"503.*again to continue"):
        fetch(site.url, tmp_path)
    vars(site).update(change, starts=[])
    assert fetch(site.url, tmp_path).read_bytes() == site.data and site.starts == starts


@pytest.mark.parametrize(
    ("before", "after", "conditions"),
    [
        (MONDAY | {"ETag": '"a"'}, MONDAY | {"ETag": '"b"'}, ['"a"', None]),
        (MONDAY | {"ETag": 'W/"a"'}, TUESDAY | {"ETag": 'W/"a"'}, [MONDAY["Last-Modified"], None]),
        ({}, {}, [None]),
    ],
)
def test_two_versions_are_never_spliced(site, tmp_path, before, after, conditions):
    site.headers, site.faults = before, [5000, 503, 503]
    with pytest.raises(InputError):
        fetch(site.url, tmp_path)
    site.headers, site.data, site.conditions = after, DATA[::-1], []
    file = fetch(site.url, tmp_path)
    assert (file.read_bytes(), site.conditions) == (DATA[::-1], conditions)
    assert list(file.parent.glob("all*")) == [file]


def test_a_busy_server_gets_the_rest_that_it_asks_for(site, tmp_path, monkeypatch):
    monkeypatch.setattr("ccframe.build.fetch.time", SimpleNamespace(sleep=(pauses := []).append))
    for number, site.pause in enumerate(("7", formatdate(time.time() + 300, usegmt=True))):
        site.faults = [429]
        assert fetch(site.url, tmp_path / str(number)).read_bytes() == DATA
    site.pause, site.faults = "3600", [503]
    with pytest.raises(InputError, match=r"asks for 60 minutes.*again to continue"):
        fetch(site.url, tmp_path)
    assert pauses == [7, pytest.approx(280, abs=21)]


@pytest.mark.parametrize("so_far", [0, 5000])
def test_a_web_page_is_not_kept_and_costs_nothing_that_has_come(site, tmp_path, so_far):
    site.faults = [so_far or 503, 503, 503]
    with pytest.raises(InputError, match="503"):
        fetch(site.url, tmp_path)
    site.data, site.headers = b"\xef\xbb\xbf\n<!DOCTYPE html>".ljust(2000), {"Content-Type": "text/html"}
    with pytest.raises(InputError, match=r"a web page came instead.*in a browser.*library build"):
        fetch(site.url, tmp_path)
    site.data, site.headers, site.starts = DATA, MONDAY, []
    assert fetch(site.url, tmp_path).read_bytes() == DATA and site.starts == [so_far]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize("variable", CERTIFICATE_VARIABLES)
def test_a_private_certificate_authority(site, tmp_path, monkeypatch, variable):
    (folder := tmp_path / "authorities").mkdir()
    key, certificate = tmp_path / "key.pem", folder / "ours.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site.server.socket = context.wrap_socket(site.server.socket, server_side=True)
    for each in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(each, raising=False)
    url = site.url.replace("http", "https")
    with pytest.raises(InputError, match="set SSL_CERT_FILE"):
        fetch(url, tmp_path)
    monkeypatch.setenv(variable, str(folder if variable.endswith("DIR") else certificate))
    assert fetch(url, tmp_path).read_bytes() == DATA


def test_what_cannot_pass_is_not_tried_again(site, tmp_path):
    site.faults = [404]
    with pytest.raises(InputError, match="404"):
        fetch(site.url, tmp_path)
    with pytest.raises(InputError, match="File too large"), room_for(50_000):
        fetch(site.url, tmp_path)
    assert site.starts == [0, 0] and fetch(site.url, tmp_path).read_bytes() == DATA


def test_ctrl_c_is_not_taken_for_a_cut(site, tmp_path, capfd):
    with pytest.raises(KeyboardInterrupt):
        fetch(site.url, tmp_path, lambda done, _: done and signal.raise_signal(signal.SIGINT))
    assert site.starts == [0] and "Traceback" not in capfd.readouterr().err


def test_ftp(tmp_path):
    (served := tmp_path / "all.tgz").write_bytes(DATA)
    os.utime(served, (0, 0))

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()

    Handler.authorizer.add_anonymous(str(tmp_path))
    server, is_done = FTPServer(("127.0.0.1", 0), Handler), threading.Event()

    def serve():
        while not is_done.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    url = f"ftp://127.0.0.1:{server.address[1]}"
    (thread := threading.Thread(target=serve)).start()
    try:
        file = fetch(f"{url}/all.tgz", tmp_path / "cache")
        assert file.read_bytes() == DATA
        for modified, start in ((0, b"kept"), (1, DATA[:4])):
            file.unlink()
            with pytest.raises(InputError, match="File too large"), room_for(50_000):
                fetch(f"{url}/all.tgz", tmp_path / "cache")
            file.with_name("all.tgz.part").write_bytes(b"kept")
            os.utime(served, (modified, modified))
            assert fetch(f"{url}/all.tgz", tmp_path / "cache").read_bytes() == start + DATA[4:]
        with pytest.raises(InputError, match=r"absent.*check the address"):
            fetch(f"{url}/absent", tmp_path / "cache")
    finally:
        is_done.set()
        thread.join()
