"""Puts a file in place whole or not at all."""

from __future__ import annotations

import fcntl
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ccframe.model import StoreError


def check_target(path: Path, *, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise StoreError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise StoreError(f"{path} is not a file, so a library cannot be written there")
    if path.exists() and not overwrite:
        raise StoreError(f"{path} exists already; use --force (overwrite=True) to replace it")


@contextmanager
def replacing(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block ends well."""
    target = Path(os.path.realpath(path))  # a link keeps pointing at the library
    before = _identity(target)
    check_target(path, overwrite=overwrite)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        _remove_abandoned_drafts(target)
        with draft.open("xb") as stream:
            _try_lock(stream)
            yield draft
            os.fsync(stream.fileno())
            if _identity(target) != before:
                raise StoreError(f"{path} was written by another process meanwhile, and is left as it is")
            if before:
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StoreError(f"cannot write {path}: {cause}; nothing was changed") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _remove_abandoned_drafts(target: Path) -> None:
    """A killed writer leaves its draft behind, but not its lock on it."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.partial"):
        with suppress(OSError), draft.open("r+b") as stream:
            if _try_lock(stream):
                draft.unlink()


def _try_lock(stream: IO[bytes]) -> bool:
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # held by a live writer, or a network file system without locks
        return False
    return True
