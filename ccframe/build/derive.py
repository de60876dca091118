"""Computes what an aligner wants stored in a library."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, get_args

import numpy as np

from ccframe.build.spool import concatenate_on_disk
from ccframe.build.workers import Progress, map_chunks
from ccframe.model import Contacts, OptionError
from ccframe.model.alignment import offsets_of
from ccframe.plugin import Aligner, Settings, Templates
from ccframe.plugin.settings import Mode
from ccframe.plugin.templates import Arrays
from ccframe.store.library import Library


def derive(
    library: Library,
    aligner: Aligner,
    representation: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Arrays]:
    """All that searches with these settings would compute from the library, in any mode, by path."""
    known = {option.name: option for option in aligner.options}
    values = {name: option.default for name, option in known.items()}
    for name, value in (options or {}).items():
        if name not in known:
            raise OptionError(f"{aligner.name} has no option {name!r}; it has {', '.join(known) or 'none'}")
        values[name] = known[name].parse(value)
    templates = _LargeTemplates(library, representation, threads, progress)
    templates.contacts(np.arange(0))  # every search needs them, for r_c
    for mode in get_args(Mode):
        aligner.prepare_templates(
            templates, Settings(aligner.name, aligner.default_scorer, representation, mode, values)
        )
    return templates.computed


class _LargeTemplates(Templates):
    """Computes what can be computed in parts on all cores, and joins it on disk."""

    def __init__(
        self, library: Library, representation: str | None, threads: int | None, progress: Progress | None
    ) -> None:
        super().__init__(library.maps, representation)
        self._library, self._threads, self._progress = library, threads, progress

    def derived(self, plugin: str, parameters: Any, compute: Callable[[], Arrays]) -> Arrays:
        if plugin == "contacts":
            return super().derived(
                plugin, parameters, lambda: self.in_parts(lambda w: Contacts.of(w)._asdict())
            )
        return super().derived(plugin, parameters, compute)

    def in_parts(self, compute: Callable[[Iterator[np.ndarray]], Arrays]) -> Arrays:
        arrays = concatenate_on_disk(self._parts(compute), self._library.path.parent)
        for name in arrays:
            if name.endswith("first_rows"):
                arrays[name] = offsets_of(arrays[name.removesuffix("first_rows") + "lengths"])[:-1]
        return arrays

    def _parts(self, compute: Callable[[Iterator[np.ndarray]], Arrays]) -> Iterator[Arrays]:
        task = partial(_part, compute, self._library, self.representation)
        for done, part in map_chunks(task, range(len(self)), self._threads):
            yield part
            if self._progress:
                self._progress(done, len(self))


def _part(
    compute: Callable[[Iterator[np.ndarray]], Arrays],
    library: Library,
    representation: str | None,
    indices: list[int],
) -> tuple[int, Arrays]:
    return indices[-1] + 1, compute(map(library.templates(representation).dense, indices))
