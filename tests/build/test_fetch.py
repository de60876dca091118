"""Against unreliable servers on loopback."""

import os
import signal
import threading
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


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("ccframe.build.fetch._PAUSES", (0, 0))


@pytest.fixture
def site():
    """Each of its `faults` spoils one answer: a status, or the size at which the transfer is cut."""
    site = SimpleNamespace(data=DATA, faults=[], starts=[], has_ranges=True, modified=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.starts.append(asked := int(self.headers.get("Range", "bytes=0-")[6:-1]))
            start, size = asked * site.has_ranges, len(site.data)
            fault = site.faults.pop(0) if site.faults else size
            if fault < 600 or start >= size:
                return self.send_error(fault if fault < 600 else 416)
            self.send_response(206 if start else 200)
            if start:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            self.send_header("Content-Length", str(size - start))
            self.send_header("Last-Modified", formatdate(site.modified, usegmt=True))
            self.end_headers()
            return self.wfile.write(site.data[start:fault])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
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
        ({"data": DATA[::-1], "modified": 2**32}, [5000, 0]),
        ({"data": DATA[1:2000]}, [5000, 0]),
    ],
)
def test_a_later_command_continues_unless_that_would_be_wrong(site, tmp_path, change, starts):
    site.faults = [5000, 503, 503]
    with pytest.raises(InputError, match=r"503.*again to continue"):
        fetch(site.url, tmp_path)
    vars(site).update(change, starts=[])
    assert fetch(site.url, tmp_path).read_bytes() == site.data and site.starts == starts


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
        file.rename(file.with_name("all.tgz.part")).write_bytes(b"kept")
        assert fetch(f"{url}/all.tgz", tmp_path / "cache").read_bytes() == b"kept" + DATA[4:]
        with pytest.raises(InputError, match=r"absent.*check the address"):
            fetch(f"{url}/absent", tmp_path / "cache")
    finally:
        is_done.set()
        thread.join()
