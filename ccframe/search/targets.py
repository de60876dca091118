"""The templates of one or several libraries, numbered through."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ccframe.model import Classification, Columns, Hit, InputError, Map, MapSet, OptionError
from ccframe.model.alignment import offsets_of
from ccframe.plugin import Templates
from ccframe.store.library import Library

LibraryLike = Library | MapSet | str | os.PathLike[str]
Libraries = LibraryLike | Iterable[LibraryLike]

_log = logging.getLogger("ccframe")


class MapsInMemory:
    """Maps that stand in for a library. They have no labels, and no file to name in an index."""

    classification = Classification()
    path = "maps in memory"

    def __init__(self, maps: MapSet) -> None:
        self.maps = maps
        self._templates: dict[str | None, Templates] = {}

    def templates(self, representation: str | None) -> Templates:
        return self._templates.setdefault(representation, Templates(self.maps, representation))

    def __getitem__(self, id: str) -> Map:
        return self.maps[self.maps.ids.index(id)]

    def __reduce__(self) -> tuple[Any, ...]:
        return MapsInMemory, (self.maps,)


class Targets:
    """Searching several libraries gives what one library of all their templates would."""

    def __init__(self, libraries: Sequence[Library | MapsInMemory]) -> None:
        self.libraries = libraries
        self.starts = offsets_of([len(library.maps) for library in libraries])

    @classmethod
    def of(cls, given: Libraries) -> Targets:
        libraries: dict[object, Library | MapsInMemory] = {}
        for item in [given] if isinstance(given, Library | MapSet | str | os.PathLike) else given:
            if isinstance(item, MapSet):
                libraries[item] = MapsInMemory(item)
            elif isinstance(item, Library | str | os.PathLike):
                library = item if isinstance(item, Library) else Library(item)
                if (first := libraries.get(library.content_hash)) is None:
                    libraries[library.content_hash] = library
                else:
                    _log.warning(
                        "%s is the same library as %s, and is searched once", library.path, first.path
                    )
            else:
                raise OptionError(f"a library is a path, a Library or a MapSet, not a {type(item).__name__}")
        targets = cls(list(libraries.values()))
        if not len(targets):
            raise OptionError("there are no templates to search")
        return targets

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, number: int) -> Map:
        owner = int(self.owners(np.asarray(number)))
        return self.libraries[owner].maps[number - self.starts[owner]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Targets, (self.libraries,)

    def templates(self, representation: str | None) -> list[Templates]:
        return [library.templates(representation) for library in self.libraries]

    def owners(self, numbers: np.ndarray) -> np.ndarray:
        """Which library each of these templates is in."""
        return np.searchsorted(self.starts, numbers, "right") - 1

    @cached_property
    def names(self) -> list[str]:
        """What the `library` column calls each: its file's name, or its path where names clash."""
        names = [os.path.basename(library.path) for library in self.libraries]  # noqa: PTH119
        return names if len(set(names)) == len(names) else [str(library.path) for library in self.libraries]

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array(list(chain.from_iterable(library.maps.ids for library in self.libraries)), object)

    @cached_property
    def id_ranks(self) -> np.ndarray:
        """Each template's place in the order of ids, which settles ties."""
        return np.argsort(np.argsort(self.ids, kind="stable"))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([library.maps.lengths for library in self.libraries])

    @cached_property
    def by_length(self) -> np.ndarray:
        """All template numbers, library by library and shortest first: the order that plugins get."""
        return np.lexsort((self.lengths, self.owners(np.arange(len(self)))))

    def numbers_of(self, ids: Iterable[str]) -> np.ndarray:
        """The templates of these ids, in any of the libraries."""
        return np.array(sorted(number for id in ids for number in self._numbers.get(id, ())), np.int64)

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, id in enumerate(self.ids.tolist()):
            numbers.setdefault(id, []).append(number)
        return numbers

    def usable(self, aligner: str, needs: str, representation: str | None) -> np.ndarray:
        """The templates that this aligner can take, ordered as `by_length`."""
        for library in self.libraries:
            for example in np.unique(library.maps.kinds, return_index=True)[1]:
                try:
                    library.templates(representation).dense(example)
                except InputError as error:
                    raise OptionError(f"{library.path}: {error}") from error
        if needs != "coordinates":
            return self.by_length
        structures = np.concatenate([library.maps.are_structures for library in self.libraries])
        usable = self.by_length[structures[self.by_length]]
        if not len(usable):
            raise OptionError(f"the aligner {aligner} needs coordinates, and no template has any")
        if lacking := len(self) - len(usable):
            _log.warning(
                "%d templates are left out: they lack the coordinates that %s needs", lacking, aligner
            )
        return usable

    @cached_property
    def classes(self) -> Columns:
        """Every template's label, fold and the name of that. For reports only: no ranking reads them."""
        tables = []
        for library in self.libraries:
            scheme, ids = library.classification, library.maps.ids
            rows = {label: row for row, label in enumerate(set(scheme.labels.values()), 1)}
            folds = [scheme.fold(label) for label in rows]
            table = [[None, *rows], [None, *folds], [None, *map(scheme.names.get, folds)]]
            tables.append(np.array(table, object)[:, [rows.get(scheme.labels.get(id, ""), 0) for id in ids]])
        return dict(zip(("label", "fold", "fold_name"), np.concatenate(tables, axis=1), strict=True))

    def find_template(self, hit: Hit) -> Map:
        return self.libraries[self.names.index(hit.columns.get("library", self.names[0]))][hit.template]
