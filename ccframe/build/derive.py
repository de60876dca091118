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
    """Computes the contacts, which are most of a library, on all cores and on disk."""

    def __init__(
        self, library: Library, representation: str | None, threads: int | None, progress: Progress | None
    ) -> None:
        super().__init__(library.maps, representation)
        self._library, self._threads, self._progress = library, threads, progress

    def derived(self, plugin: str, parameters: Any, compute: Callable[[], Arrays]) -> Arrays:
        return super().derived(plugin, parameters, self._all_contacts if plugin == "contacts" else compute)

    def _all_contacts(self) -> Arrays:
        arrays = concatenate_on_disk(self._parts(), self._library.path.parent)
        return arrays | {"first_rows": offsets_of(arrays["lengths"])[:-1]}

    def _parts(self) -> Iterator[Arrays]:
        task, done = partial(_contacts, self._library, self.representation), 0
        for part in map_chunks(task, range(len(self)), self._threads):
            yield part._asdict()
            done += len(part.lengths)
            if self._progress:
                self._progress(done, len(self))


def _contacts(library: Library, representation: str | None, indices: list[int]) -> Contacts:
    return Contacts.of(map(library.templates(representation).dense, indices))
