"""The HDF5 container of a library: contiguous arrays with checksums, mapped into memory."""

from __future__ import annotations

import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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


def checksum(data: np.ndarray) -> int:
    """The sum of these bytes as 64-bit words. Unlike a CRC, it is fast enough to check at every search."""
    whole = len(data) - len(data) % 8
    return (int(data[:whole].view("<u8").sum()) + int.from_bytes(data[whole:].tobytes(), "little")) % 2**64


def bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class LibraryFile:
    """A library's attributes and arrays. It holds no HDF5 handle and takes no lock.

    It goes on reading the file that it opened, even when a rebuild replaces that.
    """

    def __init__(self, path: Path) -> None:
        import h5py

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
                with h5py.File(stream) as file:
                    self._read_attributes(file)
                    file.visititems(self._locate)
            except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
                raise self.damaged("it is cut short, or its HDF5 structure is broken") from error
            self._mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)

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
        return StoreError(f"{self.path} is a damaged library ({cause}); copy or build it again")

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
        total = 0
        for start in range(0, len(data), _BLOCK):
            total += checksum(data[start : start + _BLOCK])
            # A search reads few of these pages again, so they need not count as its memory.
            page = (place.offset + start) // mmap.PAGESIZE * mmap.PAGESIZE
            self._mapping.madvise(mmap.MADV_DONTNEED, page, min(_BLOCK, size - start))
        if len(data) != size or total % 2**64 != place.checksum:
            raise self.damaged(f"{path} fails its checksum")
        return data.view(place.dtype).reshape(place.shape)


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], attributes: Mapping[str, str] | None = None
) -> None:
    """Start a library file with these attributes or, given none, add to one."""
    import h5py

    with h5py.File(
        path,
        "r+" if attributes is None else "w",
        libver=("v108", "v108"),  # the oldest HDF5 format that has checksums on its own structures
        locking=False,
        alignment_threshold=1,
        alignment_interval=_ALIGNMENT,
    ) as file:
        if attributes is not None:
            texts = {"format": FORMAT, **attributes}
            file.attrs.update({name: np.bytes_(text) for name, text in texts.items()})
            file.attrs["format_version"] = FORMAT_VERSION
        for name, array in arrays.items():
            dataset = file.create_dataset(name, data=array)
            dataset.attrs["checksum"] = np.uint64(checksum(bytes_of(array)))


def _plain(value: Any) -> Any:
    value = np.asarray(value).tolist()
    return value.decode() if isinstance(value, bytes) else value
