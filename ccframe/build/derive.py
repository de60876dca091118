"""Computes what an aligner wants stored in a library."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from ccframe.build.spool import concatenate_on_disk
from ccframe.build.workers import Progress, map_chunks
from ccframe.model import CcframeError, Map, MapSet, OptionError, PluginError
from ccframe.plugin import Aligner, Settings, Templates
from ccframe.plugin.settings import Mode
from ccframe.plugin.templates import Arrays, FromMaps


def derive(
    maps: MapSet,
    scratch: Path,
    aligner: Aligner,
    representation: str | None,
    options: Mapping[str, object] | None,
    threads: int | None,
    progress: Progress | None,
) -> dict[str, Arrays]:
    """All that searches with these settings would compute from the library, in any mode, by path."""
    known = {option.name: option for option in aligner.options}
    values = {name: option.default for name, option in known.items()}
    for name, value in (options or {}).items():
        if name not in known:
            raise OptionError(f"{aligner.name} has no option {name!r}; it has {', '.join(known) or 'none'}")
        values[name] = known[name].parse(value)
    templates = _LargeTemplates(maps, representation, scratch, threads, progress)
    templates.contacts(np.arange(0))  # every search needs them, for r_c
    try:
        for mode in get_args(Mode):
            settings = Settings(aligner.name, representation=representation, mode=mode, options=values)
            aligner.prepare_templates(templates, settings)
    except (CcframeError, OSError):
        raise
    except Exception as error:
        raise PluginError(f"aligner {aligner.name} failed to prepare the templates: {error!r}") from error
    for path, arrays in templates.computed.items():
        for name, array in arrays.items():
            if array.dtype.hasobject or array.dtype.kind in "UMm":
                raise PluginError(f"{path}/{name} holds {array.dtype}, and a library stores only numbers")
    return templates.computed


class _LargeTemplates(Templates):
    """Computes what can be computed in parts on all cores, and joins it on disk."""

    def __init__(
        self,
        maps: MapSet,
        representation: str | None,
        scratch: Path,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        super().__init__(maps, representation)
        self._scratch, self._threads, self._progress = scratch, threads, progress

    def _gather(self, compute: FromMaps) -> Arrays:
        return concatenate_on_disk(self._parts(compute), self._scratch)

    def _parts(self, compute: FromMaps) -> Iterator[Arrays]:
        done = 0
        for count, part in map_chunks(partial(_part, compute), self.maps, self._threads):
            yield part
            done += count
            if self._progress:
                self._progress(done, len(self))


def _part(compute: FromMaps, maps: list[Map]) -> tuple[int, Arrays]:
    return len(maps), compute(maps)
