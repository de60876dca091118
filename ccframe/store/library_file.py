"""The HDF5 container of a library: contiguous arrays with checksums, mapped into memory."""

from __future__ import annotations

import io
import math
import mmap
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ccframe.model import StoreError

if TYPE_CHECKING:
    import h5py

FORMAT = "ccframe-library"
FORMAT_VERSION = 1

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_ALIGNMENT = 64  # bytes: a cache line, and the widest vector that a kernel loads
_BLOCK = 1 << 24  # bytes handled at a time, so that memory stays small and Ctrl-C is answered


class _Place(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    checksum: int


def blocks_of(array: np.ndarray) -> Iterator[np.ndarray]:
    """An array's bytes, a block at a time. Those of a mapped file do not pile up in the process's memory."""
    data = owner = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    view = owner.base
    for start in range(0, len(data), _BLOCK):
        yield data[start : start + _BLOCK]
        if isinstance(view, memoryview) and view.readonly and isinstance(view.obj, mmap.mmap):
            view.obj.madvise(mmap.MADV_DONTNEED)


def _checksum(array: np.ndarray) -> int:
    """The sum of its bytes as 64-bit words. Unlike a CRC, that is fast enough to verify at every search."""
    total = 0
    for block in blocks_of(array):
        whole = len(block) - len(block) % 8
        total += int(block[:whole].view("<u8").sum()) + int.from_bytes(block[whole:].tobytes(), "little")
    return total % 2**64


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """h5py runs Python callbacks in which a KeyboardInterrupt is printed, and then lost."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(*pressed[0])


class LibraryFile:
    """A library's attributes and arrays. It holds no HDF5 handle and takes no lock.

    It goes on reading the file that it opened, even when a rebuild replaces that.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.attributes: dict[str, Any] = {}
        self._places: dict[str, _Place] = {}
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

    def _read_structure(self, stream: IO[bytes]) -> None:
        import h5py

        with h5py.File(stream) as file:
            self._read_attributes(file)
            file.visititems(self._locate)

    def _read_attributes(self, file: h5py.File) -> None:
        if not np.array_equal(file.attrs.get("format"), np.bytes_(FORMAT)):
            raise self._foreign()
        if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} was written by a newer ccframe (library format {version}, "
                f"and this one reads up to {FORMAT_VERSION}); upgrade ccframe"
            )
        self.attributes = {name: _plain(value) for name, value in file.attrs.items()}

    def _locate(self, name: str, item: h5py.Dataset | h5py.Group) -> None:
        if not hasattr(item, "dtype"):
            return
        offset = item.id.get_offset() if item.size else 0
        if offset is None:
            raise self.damaged(f"{name} is compressed or chunked")
        self._places[name] = _Place(offset, item.dtype, item.shape, int(item.attrs["checksum"]))

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.path} is not a ccframe library; `ccframe library build` makes one")

    def damaged(self, cause: str) -> StoreError:
        remedy = (
            "`ccframe library prepare --prune` repairs it"
            if "derived/" in cause
            else "copy or build it again"
        )
        return StoreError(f"{self.path} is a damaged library ({cause}); {remedy}")

    def __len__(self) -> int:
        return len(self._mapping)

    @property
    def sizes(self) -> dict[str, int]:
        """Each array's bytes, by its path in the file."""
        return {name: math.prod(place.shape) * place.dtype.itemsize for name, place in self._places.items()}

    def group(self, name: str) -> dict[str, np.ndarray]:
        """The read-only arrays under `name`, checked: kernels trust the indices that they are given."""
        return {
            path.removeprefix(f"{name}/"): self._checked(path, size)
            for path, size in self.sizes.items()
            if path.startswith(f"{name}/")
        }

    def _checked(self, path: str, size: int) -> np.ndarray:
        place = self._places[path]
        data = np.frombuffer(self._mapping, np.uint8)[place.offset : place.offset + size]
        if len(data) != size or _checksum(data) != place.checksum:
            raise self.damaged(f"{path} fails its checksum")
        return data.view(place.dtype).reshape(place.shape)


def write_file(path: Path, attributes: Mapping[str, str], arrays: Mapping[str, np.ndarray]) -> None:
    """HDF5 only lays the file out, in memory: it does not recover from a write that fails on a full disk."""
    checksums = {name: _checksum(array) for name, array in arrays.items()}
    structure = _Recording()
    with _ctrl_c_deferred():
        offsets = _lay_out(structure, attributes, arrays, checksums)
    with path.open("wb") as stream:
        for offset, data in structure.writes:
            stream.seek(offset)
            stream.write(data)
        for name, array in arrays.items():
            stream.seek(offsets[name])
            stream.writelines(block.data for block in blocks_of(array))
        stream.truncate(structure.size)


def _lay_out(
    stream: io.RawIOBase,
    attributes: Mapping[str, str],
    arrays: Mapping[str, np.ndarray],
    checksums: Mapping[str, int],
) -> dict[str, int]:
    """Write all but the arrays' contents, and return where those belong."""
    import h5py

    allocated = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    allocated.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    allocated.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    allocated.set_obj_track_times(False)
    offsets = {}
    # v108 is the oldest HDF5 format with checksums on its own structures.
    with h5py.File(stream, "w", libver=("v108", "v108"), alignment_interval=_ALIGNMENT) as file:
        file.attrs.update({name: np.bytes_(text) for name, text in {"format": FORMAT, **attributes}.items()})
        file.attrs["format_version"] = FORMAT_VERSION
        for name, array in arrays.items():
            parent, _, leaf = name.rpartition("/")
            dtype, space = h5py.h5t.py_create(array.dtype, logical=True), h5py.h5s.create_simple(array.shape)
            dataset = h5py.h5d.create(file.require_group(parent).id, leaf.encode(), dtype, space, allocated)
            file[name].attrs["checksum"] = np.uint64(checksums[name])
            offsets[name] = dataset.get_offset() or 0
    return offsets


class _Recording(io.RawIOBase):
    """Stands in for a new file, and records what is written to it."""

    def __init__(self) -> None:
        self.writes: list[tuple[int, bytes]] = []
        self.size = self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def write(self, data: Any) -> int:
        self.writes.append((self._position, bytes(data)))
        self.size = max(self.size, self.seek(len(data), io.SEEK_CUR))
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size


def _plain(value: Any) -> Any:
    value = np.asarray(value).tolist()
    return value.decode() if isinstance(value, bytes) else value
