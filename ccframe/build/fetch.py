"""Fetches a file into a cache, by HTTP or FTP, and continues a transfer that was cut."""

from __future__ import annotations

import hashlib
import logging
import time
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from ccframe.model import InputError
from ccframe.processes import Progress

_PAUSES = (1, 3, 10, 30)  # seconds before each further try. A try that gets further starts them again.
_STALLED = 60  # seconds

_log = logging.getLogger("ccframe")


class _PassingError(Exception):
    """Another try may work."""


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
            if not pauses:
                raise
            _log.warning("%s: %s; trying again in %d s", url, error, pauses[0])
            time.sleep(pauses.pop(0))


def _append(url: str, part: Path, progress: Progress | None) -> bool:
    """False if the part cannot be continued: the server serves only whole files, or the file has changed."""
    import pycurl

    failures: list[OSError] = []  # curl would only print them

    def write(data: bytes) -> int:
        try:
            return stream.write(data)
        except OSError as error:
            failures.append(error)
            return 0

    def report(total: int, done: int, *_: int) -> None:
        if progress:
            progress(start + done, start + total if total else None)

    with part.open("ab") as stream, pycurl.Curl() as curl:
        start, written = stream.tell(), part.stat().st_mtime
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
            pycurl.OPT_FILETIME: True,
            pycurl.WRITEFUNCTION: write,
            pycurl.NOPROGRESS: False,
            pycurl.XFERINFOFUNCTION: report,
        }.items():
            curl.setopt(option, value)
        try:
            curl.perform()
            code, message = pycurl.E_OK, ""
        except pycurl.error as error:
            code, message = error.args
        status, modified = curl.getinfo(pycurl.RESPONSE_CODE), curl.getinfo(pycurl.INFO_FILETIME)
    if failures:
        raise failures[0]
    refusals = pycurl.E_RANGE_ERROR, pycurl.E_BAD_DOWNLOAD_RESUME, pycurl.E_FTP_COULDNT_USE_REST
    if start and (
        code in refusals or status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or modified > written
    ):
        return False
    if code == pycurl.E_OK:
        return True
    raise _PassingError(message) if _may_pass(code, status) else OSError(message)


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
        pycurl.E_REMOTE_FILE_NOT_FOUND,
        pycurl.E_REMOTE_ACCESS_DENIED,
        pycurl.E_LOGIN_DENIED,
    )


def _refuse_page(part: Path) -> None:
    """A site that blocks robots may answer with a page, which must not be served from the cache for ever."""
    with part.open("rb") as stream:
        start = stream.read(1024).lstrip()
    if start[:1] in (b"", b"<"):
        part.unlink()
        raise OSError("the server sent a web page instead" if start else "the server sent an empty file")
