"""Fetches a file into a cache, by HTTP or FTP, and continues a transfer that was cut."""

from __future__ import annotations

import codecs
import hashlib
import logging
import os
import re
import time
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from ccframe.model import InputError
from ccframe.processes import Progress

_PAUSES = (1, 3, 10, 30)  # seconds before each further try. A try that gets further starts them again.
_STALLED = 60  # seconds
_LONGEST_PAUSE = 600  # seconds that a server may ask for
# libcurl reads none of these itself.
_CERTIFICATE_FILES = ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
# What tells two versions of a file apart, best first: a strong ETag, the date, and FTP's answer to MDTM.
_VERSIONS = (r'etag: *(".*")', r"last-modified: *(.*\S)", r"213 (\d{14})")

_log = logging.getLogger("ccframe")


class _PassingError(Exception):
    """Another try may work."""

    def __init__(self, message: str, pause: int) -> None:
        super().__init__(message)
        self.pause = pause  # the seconds that the server asks for


class _PageError(Exception):
    """A site that blocks robots, or a network that wants a login, answers with a web page."""


def fetch(url: str, cache: Path, progress: Progress | None = None) -> Path:
    """The file's place in the cache. It gets there only when it is whole."""
    import filelock

    try:
        # Releases and mirrors use the same file names.
        folder = cache / hashlib.sha256(url.encode()).hexdigest()[:12]
        file = folder / (PurePosixPath(urlsplit(url).path).name or "download")
        if file.is_file():
            return file
        with filelock.FileLock(folder / ".lock"):
            if not file.is_file():  # another process may have been first
                part = file.with_name(f"{file.name}.part")
                _complete(url, part, progress)
                _refuse_page(part)
                part.replace(file)
                _version_file(part).unlink(missing_ok=True)
    except _PageError:
        raise InputError(
            f"cannot download {url}: a web page came instead, such as a check for robots or a login. "
            "Open the address in a browser, save the file, and pass that to `ccframe library build`"
        ) from None
    except (OSError, ValueError, _PassingError) as error:
        remedy = (
            "run the command again to continue" if isinstance(error, _PassingError) else "check the address"
        )
        raise InputError(
            f"cannot download {url} into {cache}: {error}; {remedy}, "
            "or fetch the files yourself and run `ccframe library build`"
        ) from error
    return file


def _complete(url: str, part: Path, progress: Progress | None) -> None:
    pauses, farthest = list(_PAUSES), 0
    while True:
        try:
            while not _append(url, part, progress):
                part.unlink()
            return
        except _PassingError as error:
            if (size := part.stat().st_size) > farthest:
                pauses, farthest = list(_PAUSES), size
            if error.pause > _LONGEST_PAUSE:
                raise _PassingError(f"{error}, and asks for {error.pause // 60} minutes of rest", 0) from None
            if not pauses:
                raise
            pause = max(pauses.pop(0), error.pause)
            _log.warning("%s: %s; trying again in %d s", url, error, pause)
            time.sleep(pause)


def _append(url: str, part: Path, progress: Progress | None) -> bool:
    """False if the part cannot be continued: the server serves only whole files, or the file has changed."""
    import pycurl

    held = _version_file(part).read_text("latin-1") if _version_file(part).exists() else ""
    if part.exists() and part.stat().st_size and not held:
        return False
    failures: list[OSError] = []  # curl would only print them
    headers: list[str] = []

    def note(line: bytes) -> None:
        if line.startswith(b"HTTP/"):  # each redirection has headers of its own
            headers.clear()
        headers.append(line.decode("latin-1"))

    def has_changed() -> bool:
        """Not every server heeds If-Range."""
        return _version(headers) not in ("", held)

    def write(data: bytes) -> int:
        try:
            if not stream.tell():
                _version_file(part).write_text(_version(headers), "latin-1")
            elif stream.tell() == start and has_changed():
                return 0
            return stream.write(data)
        except OSError as error:
            failures.append(error)
            return 0

    def report(total: int, done: int, *_: int) -> None:
        if progress:
            progress(start + done, start + total if total else None)

    with part.open("ab") as stream, pycurl.Curl() as curl:
        start = stream.tell()
        for option, value in {
            pycurl.URL: url.encode(),
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS | pycurl.PROTO_FTP | pycurl.PROTO_FTPS,
            pycurl.USERAGENT: f"ccframe/{version('ccframe')}",
            pycurl.FOLLOWLOCATION: True,
            pycurl.FAILONERROR: True,
            pycurl.CONNECTTIMEOUT: _STALLED,
            pycurl.LOW_SPEED_TIME: _STALLED,
            pycurl.LOW_SPEED_LIMIT: 1,
            pycurl.RESUME_FROM_LARGE: start,
            pycurl.HTTPHEADER: [f"If-Range: {held}".encode("latin-1")] if start else [],
            pycurl.OPT_FILETIME: True,
            pycurl.HEADERFUNCTION: note,
            pycurl.WRITEFUNCTION: write,
            pycurl.NOPROGRESS: False,
            pycurl.XFERINFOFUNCTION: report,
            pycurl.CAINFO: next(filter(None, map(os.environ.get, _CERTIFICATE_FILES)), None),
            pycurl.CAPATH: os.environ.get("SSL_CERT_DIR") or None,
        }.items():
            if value is not None:
                curl.setopt(option, os.fsencode(value) if isinstance(value, str) else value)
        try:
            curl.perform()
            code, message = pycurl.E_OK, ""
        except pycurl.error as error:
            code, message = error.args
        status, pause = curl.getinfo(pycurl.RESPONSE_CODE), curl.getinfo(pycurl.RETRY_AFTER)
        is_page = (curl.getinfo(pycurl.CONTENT_TYPE) or "").startswith("text/html")
    if failures:
        raise failures[0]
    if start and status == HTTPStatus.OK and is_page:
        raise _PageError  # what has come so far is kept
    refusals = pycurl.E_RANGE_ERROR, pycurl.E_BAD_DOWNLOAD_RESUME, pycurl.E_FTP_COULDNT_USE_REST
    if start and (
        code in refusals
        or status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        or (code in (pycurl.E_OK, pycurl.E_WRITE_ERROR) and has_changed())
    ):
        return False
    if code == pycurl.E_OK:
        return True
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        message += " (if your network has a certificate authority of its own, set SSL_CERT_FILE to its file)"
    raise _PassingError(message, pause) if _may_pass(code, status) else OSError(message)


def _version(headers: list[str]) -> str:
    found = (re.match(pattern, line, re.IGNORECASE) for pattern in _VERSIONS for line in headers)
    return next((match[1] for match in found if match), "")


def _version_file(part: Path) -> Path:
    """Says which version of the file the part is of."""
    return part.with_suffix(".version")


def _may_pass(code: int, status: int) -> bool:
    import pycurl

    if code == pycurl.E_HTTP_RETURNED_ERROR:
        busy = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS
        return status in busy or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return code not in (
        pycurl.E_UNSUPPORTED_PROTOCOL,
        pycurl.E_URL_MALFORMAT,
        pycurl.E_TOO_MANY_REDIRECTS,
        pycurl.E_PEER_FAILED_VERIFICATION,
        pycurl.E_SSL_CACERT_BADFILE,
        pycurl.E_REMOTE_FILE_NOT_FOUND,
        pycurl.E_REMOTE_ACCESS_DENIED,
        pycurl.E_LOGIN_DENIED,
    )


def _refuse_page(part: Path) -> None:
    """Or it would be served from the cache for ever."""
    with part.open("rb") as stream:
        start = stream.read(1024).removeprefix(codecs.BOM_UTF8).lstrip()
    if start[:1] in (b"", b"<"):
        part.unlink()
        raise _PageError if start else OSError("the server sent an empty file")
