"""The templates of one or several libraries, numbered through. No query visits all of them here."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ccframe.model import Classification, Columns, Hit, InputError, Map, MapSet, OptionError
from ccframe.model.alignment import offsets_of
from ccframe.model.assembly import Assembly
from ccframe.model.classification import Taxonomy
from ccframe.model.ragged import Texts
from ccframe.model.superposed import TemplateFinder
from ccframe.plugin import Templates
from ccframe.plugin.homology import Homologues, homologues, quick_homologues
from ccframe.plugin.templates import LARGE
from ccframe.store.library import NO_COPIES, Library
from ccframe.store.library_seeds import originals_of, seeded_homologues
from ccframe.store.library_templates import LooseTemplates
from ccframe.store.taxa import chosen_taxa

LibraryLike = Library | MapSet | str | os.PathLike[str]
Libraries = LibraryLike | Iterable[LibraryLike]

_CROWD = 4  # copies of one template

_log = logging.getLogger("ccframe")


class MapsInMemory:
    """Maps that stand in for a library. They have no labels, and no file to name in an index."""

    classification = Classification()
    path = "maps in memory"
    copies = NO_COPIES

    def __init__(self, maps: MapSet) -> None:
        self.maps = maps
        self._templates: dict[str | None, Templates] = {}

    def templates(self, representation: str | None, threads: int | None = None) -> Templates:
        return self._templates.setdefault(representation, LooseTemplates(self.maps, representation))

    @property
    def shards(self) -> list[MapsInMemory]:
        return [self]

    @property
    def entry_offsets(self) -> np.ndarray:
        return self.maps.entry_offsets

    @property
    def taxonomy(self) -> Taxonomy:
        named = zip(self.maps.table["taxids"].rows.tolist(), Texts(self.maps.table["taxnames"]), strict=True)
        return {taxon: (0, name) for taxon, name in named if taxon}

    def index(self, id: str) -> int:
        return self.maps.ids.index(id)

    def labels_at(self, indices: np.ndarray) -> list[str | None]:
        return [None] * len(indices)

    def __contains__(self, id: str) -> bool:
        return id in self.maps.ids

    def __getitem__(self, id: str) -> Map:
        return self.maps[self.index(id)]

    def __reduce__(self) -> tuple[Any, ...]:
        return MapsInMemory, (self.maps,)


class Targets:
    """Searching several libraries gives what one library of all their templates would."""

    def __init__(self, libraries: Sequence[Library | MapsInMemory], threads: int | None = None) -> None:
        self.libraries = libraries
        self._threads = threads  # for what a library has not stored
        self.starts = offsets_of([len(library.maps) for library in libraries])

    @classmethod
    def of(cls, given: Libraries | Targets, threads: int | None = None) -> Targets:
        if isinstance(given, Targets):
            return given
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
        targets = cls(list(libraries.values()), threads)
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
        return [library.templates(representation, self._threads) for library in self.libraries]

    def owners(self, numbers: np.ndarray) -> np.ndarray:
        """Which library each of these templates is in."""
        return self.starts.searchsorted(numbers, "right") - 1

    @cached_property
    def entry_offsets(self) -> np.ndarray:
        """As `Library.entry_offsets`."""
        placed = zip(self.starts, self.libraries, strict=False)
        return np.concatenate([[0], *(start + library.entry_offsets[1:] for start, library in placed)])

    def entry_named(self, name: str) -> int | None:
        """The number of its first chain, if it has several."""
        for start, library in zip(self.starts.tolist(), self.libraries, strict=False):
            firsts = library.entry_offsets[:-1][np.diff(library.entry_offsets) > 1]
            for index, id in zip(firsts.tolist(), library.maps.ids.take(firsts), strict=True):
                if id.startswith(name) and library.maps.entry_name(index) == name:
                    return start + index
        return None

    def assembly(self, number: int) -> Assembly:
        """The entry that this template is a chain of."""
        library = self.libraries[owner := int(self.owners(np.asarray(number)))]
        return library.maps.assembly(number - self.starts.item(owner), library.entry_offsets)

    def holds_domains(self, number: int) -> bool:
        """Whether this template's library does."""
        return self.locate(np.array([number]), None)[0].holds_domains

    @cached_property
    def names(self) -> list[str]:
        """What the `library` column calls each: its file's name, or its path where names clash."""
        names = [os.path.basename(library.path) for library in self.libraries]  # noqa: PTH119
        return names if len(set(names)) == len(names) else [str(library.path) for library in self.libraries]

    def locate(self, numbers: np.ndarray, representation: str | None) -> tuple[Templates, np.ndarray]:
        """The library that all these templates are in, and their indices there."""
        owner = int(self.owners(numbers[0]))
        return self.libraries[owner].templates(representation, self._threads), numbers - self.starts[owner]

    @cached_property
    def lengths(self) -> np.ndarray:
        lengths = [library.maps.lengths for library in self.libraries]
        return lengths[0] if len(lengths) == 1 else np.concatenate(lengths)

    def ids(self, numbers: np.ndarray) -> np.ndarray:
        return self._gather(numbers, lambda library, indices: library.maps.ids.take(indices))

    def classes(self, numbers: np.ndarray) -> Columns:
        """What is said of the templates. For reports only: no ranking reads it."""
        return {**self.folds(numbers), **self._molecules(numbers)}

    def folds(self, numbers: np.ndarray) -> Columns:
        """Their labels, folds and the names of those."""

        def look_up(library: Library | MapsInMemory, indices: np.ndarray) -> list[Any]:
            scheme, labels = library.classification, library.labels_at(indices)
            folds = {label: label and scheme.fold(label) for label in set(labels)}
            rows = {label: (label, fold, fold and scheme.names.get(fold)) for label, fold in folds.items()}
            return [rows[label] for label in labels]

        return dict(zip(("label", "fold", "fold_name"), self._gather(numbers, look_up, 3).T, strict=True))

    def superfamilies(self, numbers: np.ndarray) -> np.ndarray:
        """Under the scheme of the first one's library. Templates that it does not classify have None."""
        schemes = [self.libraries[owner].classification.scheme for owner in self.owners(numbers[:1])]

        def look_up(library: Library | MapsInMemory, indices: np.ndarray) -> list[Any]:
            classes, labels = library.classification, library.labels_at(indices)
            found = {x: classes.superfamily(x) for x in set(labels) if x and classes.scheme in schemes}
            return [found.get(label or "") for label in labels]

        return self._gather(numbers, look_up)

    def _molecules(self, numbers: np.ndarray) -> Columns:
        def texts(name: str) -> np.ndarray:
            found = self._gather(numbers, lambda each, indices: Texts(each.maps.table[name]).take(indices))
            return np.where(found == "", np.array(None), found)

        taxids = self._gather(numbers, lambda each, indices: each.maps.table["taxids"].take(indices).rows)
        return {
            "template_description": texts("descriptions"),
            "taxid": np.where(taxids == 0, np.array(None), taxids),
            "taxname": texts("taxnames"),
        }

    def _gather(self, numbers: np.ndarray, look_up: Callable[..., Sequence[Any]], *width: int) -> np.ndarray:
        values, owners = np.empty((len(numbers), *width), object), self.owners(numbers)
        for owner, library in enumerate(self.libraries):
            if (own := owners == owner).any():
                values[own] = np.array(look_up(library, numbers[own] - self.starts[owner]), object)
        return values

    def numbers_of(self, ids: Collection[str]) -> np.ndarray:
        """The templates of these ids, in any of the libraries, sorted."""
        libraries = zip(self.starts.tolist(), self.libraries, strict=False)
        found = [start + library.index(id) for start, library in libraries for id in ids if id in library]
        return np.array(sorted(found), np.int64)

    def held(self, ids: Collection[str]) -> set[str]:
        """Those of these ids that any of the libraries has."""
        return set(self.ids(self.numbers_of(ids)))

    def homologues(self, sequence: str, pvalue: float, *, every: bool = False) -> Homologues:
        """The templates whose letters phmmer finds at this P-value or a lower one.

        Unless `every` one is asked for, a quicker filter chooses them. In a large library, seeds do.
        """
        found = []
        for start, library, templates in zip(self.starts, self.libraries, self.templates(None), strict=False):
            if every:
                own = homologues(sequence, templates)
            elif len(templates) <= LARGE:
                own = quick_homologues(sequence, templates, pvalue)
            else:
                own = seeded_homologues(sequence, templates, pvalue, library.copies)
            found.append(own.within(pvalue, start))
        return Homologues.merged(found)

    @cached_property
    def copies(self) -> np.ndarray:
        """As `Library.copies`, but only of the proteins that have enough to crowd out others."""
        rows = np.concatenate(
            [start + each.copies for start, each in zip(self.starts, self.libraries, strict=False)]
        )
        _, groups, sizes = np.unique(rows[:, 1], return_inverse=True, return_counts=True)
        return rows[sizes[groups] >= _CROWD]

    def originals(self, numbers: np.ndarray) -> np.ndarray:
        """The same number for templates that are near copies of each other."""
        return originals_of(numbers, self.copies)

    def stood_for(self, excluded: np.ndarray) -> np.ndarray:
        """The near copies that another stands for: their original or, if that is excluded, their first."""
        copies = self.copies[~np.isin(self.copies[:, 0], excluded)]
        originals, firsts = np.unique(copies[:, 1], return_index=True)
        return np.delete(copies[:, 0], firsts[np.isin(originals, excluded)])

    def outside(self, taxa: Sequence[str | int]) -> np.ndarray:
        """The templates that `--taxon` leaves out, sorted."""
        if not taxa:
            return np.empty(0, np.int64)
        is_kept = chosen_taxa(list(map(str, taxa)), [library.taxonomy for library in self.libraries])
        columns = (shard.maps.table["taxids"] for library in self.libraries for shard in library.shards)
        return np.flatnonzero(~np.concatenate([is_kept(column.rows) for column in columns]))

    def by_length(self, numbers: np.ndarray) -> np.ndarray:
        """Library by library and shortest first: the order that plugins get."""
        return numbers[self.length_order(numbers)]

    def length_order(self, numbers: np.ndarray) -> np.ndarray:
        order = self.lengths[numbers].astype(np.uint16).argsort(kind="stable")  # a radix sort
        return (
            order if len(self.libraries) == 1 else order[self.owners(numbers[order]).argsort(kind="stable")]
        )

    def best_first(self, numbers: np.ndarray, *scores: np.ndarray) -> np.ndarray:
        """The order of the highest first score, then of the next, and then of ids."""
        keys = [np.where(np.isnan(each), np.inf, -each) for each in scores[::-1]]
        order = np.lexsort(keys)
        same = np.flatnonzero(np.all([key[order[1:]] == key[order[:-1]] for key in keys], axis=0))
        if not len(same):
            return order
        tied, places = np.union1d(order[same], order[same + 1]), np.zeros(len(numbers), int)
        places[tied] = np.unique(self.ids(numbers[tied]), return_inverse=True)[1]
        return np.lexsort([numbers, places, *keys])

    def unusable(self, aligner: str, needs: str, representation: str | None) -> np.ndarray:
        """The templates that this aligner cannot take."""
        for library in self.libraries if representation else ():
            for example in np.unique(library.maps.kinds, return_index=True)[1]:
                try:
                    library.maps[example].to_dense(representation)
                except InputError as error:
                    raise OptionError(f"{library.path}: {error}") from error
        if needs != "coordinates":
            return np.empty(0, np.int64)
        lacking = np.flatnonzero(~np.concatenate([library.maps.are_structures for library in self.libraries]))
        if len(lacking) == len(self):
            raise OptionError(f"the aligner {aligner} needs coordinates, and no template has any")
        if len(lacking):
            _log.warning(
                "%d templates are left out: they lack the coordinates that %s needs", len(lacking), aligner
            )
        return lacking

    def library_of(self, hit: Hit) -> Library | MapsInMemory:
        return self.libraries[self.names.index(hit.columns.get("library", self.names[0]))]

    @property
    def find_template(self) -> TemplateFinder:
        return TemplateFinder(self.library_of)
