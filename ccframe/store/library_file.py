"""The HDF5 container of a library: contiguous arrays with checksums, mapped into memory."""

from __future__ import annotations

import io
import math
import mmap
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ccframe.model import StoreError
from ccframe.model.ragged import Ragged, Table

if TYPE_CHECKING:
    import h5py

FORMAT = "ccframe-library"
FORMAT_VERSION = 3

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHECKSUMS = "checksums"
_ALIGNMENT = 64  # bytes: a cache line, and the widest vector that a kernel loads
_BLOCK = 4096  # bytes under one checksum
_SLICE = 1 << 24  # bytes handled at a time, so that memory stays small and Ctrl-C is answered
_VERIFIED_WHOLE = 1 << 26  # bytes: up to here, one pass costs less than keeping track of blocks
_MAPPED_AROUND = 1 << 16  # bytes that Linux maps for each place that is read
_MOST_MAPPED = 1 << 28  # bytes of a library


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    first_block: int  # in the file's checksums
    checksum: int | None  # format 1 has one for the whole array

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def slices_of(array: np.ndarray) -> Iterator[np.ndarray]:
    """An array's bytes, a slice at a time."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(data), _SLICE):
        yield data[start : start + _SLICE]
        _release(data)


def _release(array: np.ndarray) -> None:
    """If it is mapped from a file, give back the memory of what has been read, lest it pile up."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    view = array.base
    if isinstance(view, memoryview) and view.readonly and hasattr(view.obj, "madvise"):
        view.obj.madvise(mmap.MADV_DONTNEED)


def _checksums(data: np.ndarray) -> np.ndarray:
    """Each block's sum as 64-bit words. Unlike a CRC, that is fast enough to verify at every search."""
    whole = len(data) - len(data) % _BLOCK
    last = np.append(data[whole:], np.zeros(-len(data) % _BLOCK, np.uint8))
    return np.concatenate([each.view("<u8").reshape(-1, _BLOCK // 8).sum(1) for each in (data[:whole], last)])


@contextmanager
def _ctrl_c_deferred() -> Iterator[Callable[[], None]]:
    """h5py runs Python callbacks in which a KeyboardInterrupt is printed, and then lost.

    Ctrl-C is answered at the end of the block, or when what this yields is called.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield lambda: None
        return
    pressed: list[Any] = []

    def answer() -> None:
        if pressed:
            handler(*pressed.pop())

    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield answer
    finally:
        signal.signal(signal.SIGINT, handler)
        answer()


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} was written by a newer ccframe (library format {version}, "
            f"and this one reads up to {FORMAT_VERSION}); upgrade ccframe"
        )


class LibraryFile:
    """A library's attributes and arrays. It holds no HDF5 handle and takes no lock.

    It goes on reading the file that it opened, even when a rebuild replaces that.
    `share` is its part of its library, and so of the memory that a library may take.
    """

    def __init__(self, path: Path, remedy: str = "", share: float = 1) -> None:
        self.path, self._remedy, self.share = path, remedy, share
        self._mapped = 0  # bytes, by estimate
        self.attributes: dict[str, Any] = {}
        self._places: dict[str, _Place] = {}
        self._verified: dict[str, np.ndarray] = {}
        try:
            stream = path.open("rb")
        except OSError as error:
            raise StoreError(f"{path}: cannot open the library: {error.strerror}") from error
        with stream:
            if stream.read(len(_SIGNATURE)) != _SIGNATURE:
                raise self._foreign()
            try:
                with _ctrl_c_deferred():
                    self._read_structure(stream)
            except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
                raise self.damaged("it is cut short, or its HDF5 structure is broken") from error
            self._mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            self.modified = os.fstat(stream.fileno()).st_mtime_ns

    def _read_structure(self, stream: IO[bytes]) -> None:
        import h5py

        with h5py.File(stream) as file:
            self._read_attributes(file)
            # h5py's own objects take three times as long, which counts in a library of many shards.
            h5py.h5o.visit(file.id, partial(self._locate, file.id), info=True)

    def _read_attributes(self, file: h5py.File) -> None:
        if not np.array_equal(file.attrs.get("format"), np.bytes_(FORMAT)):
            raise self._foreign()
        check_version(self.path, int(file.attrs["format_version"]))
        self.attributes = {name: _plain(value) for name, value in file.attrs.items()}

    def _locate(self, file: h5py.h5f.FileID, path: bytes, about: h5py.h5o.ObjInfo) -> None:
        from h5py import h5a, h5d, h5o

        def attribute(name: bytes, dtype: type) -> int:
            if (stored := h5a.open(item, name)).shape:
                raise ValueError
            value: np.ndarray = np.zeros((), dtype)
            stored.read(value)
            return int(value)

        if about.type != h5o.TYPE_DATASET:
            return
        name, item = path.decode(), h5d.open(file, path)
        shape = item.shape
        offset = item.get_offset() if math.prod(shape) else 0
        if offset is None:
            raise self.damaged(f"{name} is compressed or chunked")
        is_first_format = self.attributes["format_version"] == 1
        first_block = 0 if is_first_format or name == _CHECKSUMS else attribute(b"first_block", np.int64)
        checksum = attribute(b"checksum", np.uint64) if is_first_format else None
        self._places[name] = _Place(offset, item.dtype, shape, first_block, checksum)

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.path} is not a ccframe library; `ccframe library build` makes one")

    def damaged(self, cause: str) -> StoreError:
        remedy = self._remedy or (
            "`ccframe library prepare --prune` repairs it"
            if cause.startswith("derived")
            else "copy or build it again"
        )
        return StoreError(f"{self.path} is a damaged library ({cause}); {remedy}")

    def __len__(self) -> int:
        return len(self._mapping)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each array's bytes, by its path in the file."""
        return {name: place.size for name, place in self._places.items() if name != _CHECKSUMS}

    def names(self, group: str) -> list[str]:
        return [path.removeprefix(f"{group}/") for path in self.sizes if path.startswith(f"{group}/")]

    def table(self, group: str) -> Table:
        """The ragged arrays in a group. Nothing is read yet."""
        names = {name.rpartition("/")[0] for name in self.names(group)}
        return {name: _StoredRagged(self, f"{group}/{name}") for name in sorted(names)}

    def array(self, path: str) -> np.ndarray:
        """Read-only, and verified: kernels trust the indices that they are given."""
        if path not in self._verified:
            self._verify(path, _checksums(self._bytes(path)), slice(None))
            self._verified[path] = self.unverified(path)
            self.spare(self.sizes[path])
        return self._verified[path]

    def unverified(self, path: str) -> np.ndarray:
        return self._bytes(path).view(self._place(path).dtype).reshape(self._place(path).shape)

    def verify_blocks(self, path: str, blocks: np.ndarray) -> None:
        data = self._bytes(path)
        whole = data[: len(data) - len(data) % _BLOCK].reshape(-1, _BLOCK)
        if (blocks == len(whole)).any():
            self._verify(path, _checksums(data[whole.size :]), slice(-1, None))
        blocks = blocks[blocks < len(whole)]
        for some in np.array_split(blocks, len(blocks) // 256 + 1):  # a copy of these fits the CPU's cache
            self._verify(path, _checksums(whole[some].reshape(-1)), some)

    def verify_all(self) -> None:
        for path in self.sizes:
            sums = [np.empty(0, np.uint64), *map(_checksums, slices_of(self._bytes(path)))]
            self._verify(path, np.concatenate(sums), slice(None))

    def release(self) -> None:
        """Give back the memory of what has been read. It can still be read."""
        self._mapped = 0
        if hasattr(self._mapping, "madvise"):
            self._mapping.madvise(mmap.MADV_DONTNEED)

    def spare(self, size: int = 0) -> None:
        """Release if much has been read, or a search would in the end hold it all. `size` bytes come next."""
        if min(self._mapped, len(self)) > _MOST_MAPPED * self.share:
            self.release()
        self._mapped += size

    def _verify(self, path: str, sums: np.ndarray, blocks: np.ndarray | slice) -> None:
        place = self._place(path)
        if place.checksum is None:
            stored = self.unverified(_CHECKSUMS)[place.first_block :][: math.ceil(place.size / _BLOCK)]
            is_intact = np.array_equal(sums, stored[blocks])
        else:
            is_intact = int(sums.sum()) == place.checksum
        if not is_intact:
            raise self.damaged(f"{path} fails its checksum")

    def _place(self, path: str) -> _Place:
        if path not in self._places:
            raise self.damaged(f"{path} is missing")
        return self._places[path]

    def _bytes(self, path: str) -> np.ndarray:
        place = self._place(path)
        data = np.frombuffer(self._mapping, np.uint8)[place.offset : place.offset + place.size]
        if len(data) != place.size:
            raise self.damaged(f"{path} is cut short")
        return data


class _StoredRagged(Ragged):
    """Verifies its blocks as they are first used. Two threads may both verify one, which does no harm."""

    def __init__(self, file: LibraryFile, group: str) -> None:
        self._file, self._group, self._path = file, group, f"{group}/rows"

    @cached_property
    def offsets(self) -> np.ndarray:  # type: ignore[override]
        return self._file.array(f"{self._group}/offsets")

    @cached_property
    def rows(self) -> np.ndarray:  # type: ignore[override]
        return self._file.array(self._path)

    @cached_property
    def _are_verified(self) -> np.ndarray:
        return np.zeros(math.ceil(self._file.sizes[self._path] / _BLOCK), bool)

    def take(self, indices: np.ndarray) -> Ragged:
        taken = super().take(indices)
        self._file.spare()
        return taken

    def _rows_for(self, starts: np.ndarray | int, stops: np.ndarray | int) -> np.ndarray:
        if (size := self._file.sizes.get(self._path, 0)) <= _VERIFIED_WHOLE * self._file.share:
            return self.rows
        rows = self._file.unverified(self._path)
        self._file.spare(min(np.size(starts) * _MAPPED_AROUND, size))
        first = np.atleast_1d(starts) * rows.strides[0] // _BLOCK
        counts = -(-np.atleast_1d(stops) * rows.strides[0] // _BLOCK) - first
        blocks = np.repeat(first + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
        if len(blocks := blocks[~self._are_verified[blocks]]):
            self._file.verify_blocks(self._path, np.unique(blocks))
            self._are_verified[blocks] = True
        return rows


def arrays_of(table: Table, group: str = "") -> dict[str, np.ndarray]:
    """A table's arrays, by their paths in a file."""
    return {
        f"{group}/{name}/{part}".lstrip("/"): getattr(column, part)
        for name, column in table.items()
        for part in ("offsets", "rows")
    }


def write_file(path: Path, attributes: Mapping[str, str], arrays: Mapping[str, np.ndarray]) -> None:
    import h5py

    sums = [np.empty(0, np.uint64)]
    with (
        _ctrl_c_deferred() as answer_ctrl_c,
        _ErrorsDeferred(path, "w+") as stream,
        # v108 is the oldest HDF5 format with checksums on its own structures.
        h5py.File(stream, "w", libver=("v108", "v108"), alignment_interval=_ALIGNMENT) as file,
    ):
        file.attrs.update({name: np.bytes_(text) for name, text in {"format": FORMAT, **attributes}.items()})
        file.attrs["format_version"] = FORMAT_VERSION
        for name, array in arrays.items():
            dataset = file.create_dataset(name, array.shape, array.dtype)
            dataset.attrs["first_block"] = sum(map(len, sums))
            sums += map(_checksums, slices_of(array))
            for rows in _row_slices(array):
                dataset[rows] = array[rows]
                _release(array)
                stream.check()
                answer_ctrl_c()
        file[_CHECKSUMS] = np.concatenate(sums)
    stream.check()


def _row_slices(array: np.ndarray) -> list[Any]:
    if array.nbytes <= _SLICE:
        return [...] if array.size else []
    step = math.ceil(len(array) * _SLICE / array.nbytes)
    return [slice(start, start + step) for start in range(0, len(array), step)]


class _ErrorsDeferred(io.FileIO):
    """HDF5 crashes the process after a write that fails, as on a full disk, so it is never told of one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0

    def check(self) -> None:
        if self.error:
            raise self.error


def _plain(value: Any) -> Any:
    value = np.asarray(value).tolist()
    return value.decode() if isinstance(value, bytes) else value
