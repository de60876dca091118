"""Computes what plugins want stored in a library, and nothing that an earlier file of it holds."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, NamedTuple, get_args

import numpy as np

from ccframe.build.copies import near_copies
from ccframe.model import CcframeError, InputError, OptionError, PluginError, Representation
from ccframe.model.ragged import Table, chained, take
from ccframe.plugin import Registry, Settings, Templates
from ccframe.plugin.settings import Mode
from ccframe.plugin.templates import LARGE, Arrays, FromMaps
from ccframe.processes import Progress
from ccframe.store.library import Contents, Library
from ccframe.store.library_draft import Draft
from ccframe.store.library_file import arrays_of
from ccframe.store.library_seeds import SEEDS, seed_table
from ccframe.store.library_templates import (
    BY_MAP,
    WHOLE,
    cached_table,
    check_numbers,
    computed_parts,
    stored_arrays,
)

_log = logging.getLogger("ccframe")
_COPIED_AT_ONCE = 4096  # templates
_LISTED_SHARD = 1000  # templates: a smaller one is read whole as soon as its lookup tables would be


@dataclass(frozen=True)
class Preparation:
    """Settings that a library is ready for. It records them, so that added templates get the same."""

    aligner: str = Settings.aligner
    scorer: str | None = None  # None: the aligner's own
    prefilter: str | None = None
    representation: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)

    def calls(self, registry: Registry) -> list[tuple[str, Any, Settings]]:
        """Each plugin, after its family, with the settings that a search would give it in each mode."""
        aligner = registry.aligners.choose(self.aligner)
        scorer = registry.scorers.choose(self.scorer or aligner.default_scorer)
        named = self.prefilter
        prefilter = registry.prefilters.choose(named) if named else registry.prefilter_for(aligner)
        plugins = [plugin for plugin in (prefilter, aligner, scorer) if plugin]
        known = dict.fromkeys(option.name for plugin in plugins for option in plugin.options)
        for name in sorted(self.options.keys() - known):
            raise OptionError(f"{aligner.name} has no option {name!r}; it has {', '.join(known) or 'none'}")

        def options(*owners: Any) -> dict[str, Any]:
            declared = (option for plugin in owners for option in plugin.options)
            return {each.name: each.parse(self.options.get(each.name, each.default)) for each in declared}

        calls: list[tuple[str, Any, Settings]] = []
        for mode in get_args(Mode):
            shared = {"aligner": aligner.name, "representation": self.representation, "mode": mode}
            if prefilter and prefilter is not aligner:
                calls += [("prefilter", prefilter, Settings(mode=mode, options=options(prefilter)))]
            calls += [("aligner", aligner, Settings(**shared, options=options(aligner)))]
            calls += [("scorer", scorer, Settings(**shared, scorer=scorer.name, options=options(*plugins)))]
        return calls


class Earlier(NamedTuple):
    """The library that the first templates come from, and their positions in it."""

    library: Library
    indices: np.ndarray

    def parts(self, table: Table) -> Iterator[Table]:
        for start in range(0, len(self.indices), _COPIED_AT_ONCE):
            yield take(table, self.indices[start : start + _COPIED_AT_ONCE])
            for shard in self.library.shards:
                shard.file.release()

    def table(self, path: str) -> Table:
        """What it holds of this for each template, or a search has left in the cache. Or else nothing."""
        files = (shard.file for shard in self.library.shards)
        tables = [file.table(f"{BY_MAP}/{path}") or cached_table(file, path) for file in files]
        return chained(tables, self.library.starts) if all(tables) else {}


@dataclass(frozen=True)
class Deriving:
    """Fills in the derived data of `contents`."""

    contents: Contents
    earlier: Earlier | None
    draft: Draft
    threads: int | None
    progress: Progress | None

    def prepare(self, registry: Registry, wanted: Preparation | None = None) -> None:
        """For the default settings, those that the library has recorded, and the `wanted` ones."""
        recorded = [Preparation(**each) for each in self.contents.documents.get("preparations", ())]
        wanted = wanted or Preparation()
        preparations = [wanted, *(each for each in (Preparation(), *recorded) if each != wanted)]
        current = set()
        for preparation in preparations:
            try:
                current |= self._run(preparation, registry)
            except (OptionError, InputError) as error:
                if preparation is wanted:
                    raise
                _log.warning("the library is no longer prepared for %s: %s", preparation.aligner, error)
        if wanted not in (Preparation(), *recorded):
            self.contents.documents["preparations"] = [asdict(each) for each in (*recorded, wanted)]
        current |= {path.split("/")[0] for path in (*self.contents.derived, *self.contents.derived_by_map)}
        self.keep_others(outdated=current | {SEEDS, "contacts"})
        self.contents.copies = near_copies(_Requests(self, None), registry)

    def _run(self, preparation: Preparation, registry: Registry) -> set[str]:
        """Returns the names of the plugins that were asked."""
        templates = _Requests(self, preparation.representation)
        if preparation.representation != Representation.DISTANCE:
            templates.listed_contacts()  # every search needs them, for r_c
        seed_table(templates)
        calls = preparation.calls(registry)
        for family, plugin, settings in calls:
            try:
                # A scorer need not subclass its protocol, which is where the default comes from.
                getattr(plugin, "prepare_templates", lambda *_: None)(templates, settings)
            except (CcframeError, OSError):
                raise
            except Exception as error:
                raise PluginError(
                    f"{family} {plugin.name} failed to prepare the templates: {error!r}"
                ) from error
        return {plugin.name for _, plugin, _ in calls}

    def keep_others(self, outdated: Collection[str] = ()) -> None:
        """Keep what the earlier file holds for any other plugin, if that still fits the templates."""
        if not self.earlier:
            return
        file = self.earlier.library.shards[0].file
        for path in self.earlier.library.derived_sizes:
            if (plugin := path.split("/")[0]) in outdated:
                continue
            if not self._has_the_same_templates:
                _log.warning("the data of %s are dropped; `ccframe library prepare` stores them", plugin)
            elif file.names(f"{WHOLE}/{path}"):
                self.contents.derived[path] = stored_arrays(file, path)
            else:
                self.contents.derived_by_map[path] = file.table(f"{BY_MAP}/{path}")

    @property
    def _has_the_same_templates(self) -> bool:
        earlier = self.earlier
        if earlier is None or len(earlier.library.shards) > 1:
            return False
        return len(earlier.indices) == len(earlier.library) == len(self.contents.maps)

    def arrays(self, path: str, compute: Callable[[], Arrays]) -> Arrays:
        if path not in self.contents.derived:
            earlier = self.earlier if self._has_the_same_templates else None
            arrays = (earlier and stored_arrays(earlier.library.shards[0].file, path)) or compute()
            check_numbers(path, arrays)
            self.contents.derived[path] = arrays
        return self.contents.derived[path]

    def table(self, path: str, compute: FromMaps) -> Table:
        if path not in self.contents.derived_by_map:
            self.contents.derived_by_map[path] = self._completed(path, compute)
        return self.contents.derived_by_map[path]

    def _completed(self, path: str, compute: FromMaps) -> Table:
        copied: Iterable[Table] = ()
        first = 0
        if self.earlier and (held := self.earlier.table(path)):
            if self._has_the_same_templates:
                return held
            copied, first = self.earlier.parts(held), len(self.earlier.indices)
        maps = self.contents.maps
        computed = computed_parts(self.draft, path, compute, maps, first, self.threads, self.progress)
        return self.draft.join(chain(copied, computed))


class _Requests(Templates):
    """Hands what plugins ask for to the build."""

    def __init__(self, deriving: Deriving, representation: str | None) -> None:
        super().__init__(deriving.contents.maps, representation)
        self._deriving = deriving

    def _lookup_table(self, path: str, compute: Callable[[], Table]) -> Table:
        if len(self) > (_LISTED_SHARD if self._deriving.contents.documents.get("is_shard") else LARGE):
            self._deriving.arrays(path, lambda: arrays_of(compute()))
        return {}

    def _arrays(self, path: str, compute: Callable[[], Arrays]) -> Arrays:
        return self._deriving.arrays(path, compute)

    def _table(self, path: str, compute: FromMaps) -> Table:
        return self._deriving.table(path, compute)
