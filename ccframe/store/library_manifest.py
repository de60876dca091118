"""The list of a sharded library's files. A shard is part of the library from the moment that it is listed."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ccframe.model import StoreError
from ccframe.store.library_file import FORMAT, FORMAT_VERSION, check_version

MANIFEST = "library.json"
SHARD = re.compile(r"shard-[0-9a-f]+\.h5")


class Manifest(NamedTuple):
    shards: Sequence[str]
    calibrations: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            check_version(folder, stored["format_version"])
            manifest = cls(stored["shards"], stored["calibrations"])
            if manifest.checksum != stored["checksum"] or not all(
                map(SHARD.fullmatch, manifest.shards or [""])
            ):
                raise ValueError
        except OSError as error:
            is_begun = any(folder.glob("shard-*.h5"))
            cause = "its build is unfinished; run that again" if is_begun else f"{MANIFEST}: {error.strerror}"
            raise StoreError(f"{folder}: cannot open the library: {cause}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{folder} is a damaged library ({MANIFEST}); copy or build it again") from error
        return manifest

    @property
    def checksum(self) -> int:
        return zlib.crc32(json.dumps(self, sort_keys=True).encode())

    def write(self, path: Path) -> None:
        """This is not atomic: see `drafting`."""
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": self.checksum}
        path.write_text(json.dumps(head | self._asdict(), indent=1), "utf-8")
