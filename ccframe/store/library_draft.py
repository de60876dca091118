"""Puts a library in place whole or not at all, and keeps a long build's work for the next attempt."""

from __future__ import annotations

import gc
import hashlib
import io
import logging
import mmap
import os
import pickle
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from ccframe.model import CcframeError, OptionError, StoreError
from ccframe.model.alignment import offsets_of
from ccframe.model.ragged import Ragged, Table
from ccframe.outputs import refuse_input
from ccframe.processes import map_in_processes
from ccframe.store.library_file import arrays_of

T = TypeVar("T")

PART_SIZE = 64  # files or templates in one task, whose result is kept
_WORTH_KEEPING = 16  # parts

_log = logging.getLogger("ccframe")


def check_target(path: Path, *, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise StoreError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise StoreError(f"{path} is not a file, so a library cannot be written there")
    refuse_input(path)
    if path.exists() and not overwrite:
        raise StoreError(f"{path} exists already; use --force (overwrite=True) to replace it")


@dataclass(frozen=True)
class Draft:
    """A hidden folder beside the library."""

    folder: Path

    @property
    def file(self) -> Path:
        """What will take the library's place."""
        return self.folder / "library.h5"

    @property
    def kept_parts(self) -> int:
        return len(list(self.folder.glob("*.npz")))

    def compute(
        self, task: Callable[[T], Table], keyed: Iterable[tuple[Any, T]], threads: int | None
    ) -> Iterator[Table]:
        """`task` of each item, on all cores, unless an earlier attempt left the result for its key."""
        if threads is not None and threads < 1:
            raise OptionError(f"threads is at least 1, not {threads}")
        try:
            yield from map_in_processes(partial(_kept, self.folder, task), keyed, threads)
        except BrokenExecutor as error:
            raise CcframeError(
                "a worker process died, perhaps for lack of memory; try fewer threads"
            ) from error

    def join(self, parts: Iterable[Table]) -> Table:
        """Concatenate on disk, in nameless files, so that a build need not hold a library in memory."""
        files: dict[str, IO[bytes]] = {}
        empty: dict[str, np.ndarray] = {}
        lengths: dict[str, list[np.ndarray]] = {}
        with ExitStack() as stack:
            for part in parts:
                for name, column in part.items():
                    if name not in files:
                        files[name] = stack.enter_context(tempfile.TemporaryFile(dir=self.folder))
                        empty[name], lengths[name] = column.rows[:0].copy(), []
                    files[name].write(column.rows.astype(empty[name].dtype, casting="safe").tobytes())
                    lengths[name].append(np.diff(column.offsets))
            return {
                name: Ragged(offsets_of(np.concatenate(lengths[name])), _mapped(file, empty[name]))
                for name, file in files.items()
            }


@contextmanager
def drafting(path: Path, *, overwrite: bool, wait: bool = False) -> Iterator[Draft]:
    """The draft's file takes the place of `path` if the block writes it, and ends well."""
    import filelock

    check_target(path, overwrite=overwrite)
    target = Path(os.path.realpath(path))  # a link keeps pointing at the library
    draft = Draft(target.with_name(f".{target.name}.partial"))
    try:
        # The lock makes the folder. A killed writer leaves that behind, but not its lock.
        with filelock.FileLock(draft.folder / "lock", timeout=-1 if wait else 0), _cleared(draft):
            if draft.kept_parts:
                _log.info("Resuming from what an earlier attempt left in %s", draft.folder)
            yield draft
            if draft.file.exists():
                with draft.file.open("r+b") as stream:
                    os.fsync(stream.fileno())
                if target.exists():
                    shutil.copymode(target, draft.file)
                    gc.collect()  # Windows refuses to replace a file while anything has it mapped
                draft.file.replace(target)
    except filelock.Timeout:
        raise StoreError(f"{path} is being written by another process") from None
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StoreError(f"cannot write {path}: {cause}; nothing was changed") from error


@contextmanager
def _cleared(draft: Draft) -> Iterator[None]:
    is_kept = False
    try:
        draft.file.unlink(missing_ok=True)
        yield
    except BaseException:
        if is_kept := draft.kept_parts >= _WORTH_KEEPING:
            draft.file.unlink(missing_ok=True)
            _log.info("The same command will resume from %s; delete that to give up", draft.folder)
        raise
    finally:
        if not is_kept:
            shutil.rmtree(draft.folder, ignore_errors=True)


def digest(value: Any) -> str:
    """The same for equal values, in any process."""
    pickler = pickle.Pickler(stream := io.BytesIO(), 4)
    pickler.fast = True  # or it would note which of equal texts are one object
    pickler.dump(value)
    return hashlib.sha256(stream.getbuffer()).hexdigest()[:40]


def _kept(folder: Path, task: Callable[[T], Table], keyed: tuple[Any, T]) -> Table:
    key, item = keyed
    file = folder / f"{digest(key)}.npz"
    # Its own checksums tell a part that was cut short.
    with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), file.open("rb") as stream:
        arrays = np.load(stream)
        names = [name.removesuffix("/rows") for name in arrays if name.endswith("/rows")]
        return {name: Ragged(arrays[f"{name}/offsets"], arrays[f"{name}/rows"]) for name in names}
    table = task(item)
    with file.open("wb") as stream:
        np.savez(stream, **arrays_of(table))  # type: ignore[arg-type]
    return table


def _mapped(file: IO[bytes], empty: np.ndarray) -> np.ndarray:
    file.flush()
    if not file.tell():
        return empty
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(mapping, empty.dtype).reshape(-1, *empty.shape[1:])
