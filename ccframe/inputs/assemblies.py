"""Reads the chains of an entry together."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any

import numpy as np

from ccframe.inputs.fasta import Record
from ccframe.inputs.files import InputFile, iter_sources
from ccframe.inputs.ids import Ids
from ccframe.inputs.loading import load_all, load_source
from ccframe.inputs.notes import Notes
from ccframe.inputs.queries import Queries, Query, Skipped
from ccframe.inputs.records import read_records
from ccframe.inputs.selection import select
from ccframe.loaders.tokens import chain_name
from ccframe.model import InputError, Map
from ccframe.model.assembly import Assembly
from ccframe.model.numbering import numbering_of
from ccframe.plugin import LoadOptions, Registry, default_registry


def load_complex(what: Any, *, registry: Registry | None = None, **options: Any) -> Assembly:
    """The one complex in a structure or a predicted map. `options` are those of `load`."""
    found = iter(ComplexQueries([what], LoadOptions(**options), registry or default_registry()))
    if isinstance(first := next(found, None), Skipped):
        raise first.error
    if first is None or next(found, None) is not None:
        raise InputError(f"{what}: {'several' if first else 'no'} complexes where one is needed")
    assert isinstance(first.map, Assembly)
    return first.map


class ComplexQueries(Queries):
    """Each is an `Assembly`."""

    def _items(self) -> Iterator[Any]:
        for item in super()._items():
            if isinstance(item, Record):
                cause = "a complex cannot be searched by its sequences; give a model or a predicted map of it"
                yield InputFile(item.source, InputError(f"{item.source}, {item.id}: {cause}"))
            else:
                yield item

    def _load(self, item: Any, number: int, ids: Ids, notes: Notes) -> list[Query]:
        assemblies = [item] if isinstance(item, Assembly) else self._assemblies(item)
        for each in assemblies:
            notes.add(each.id, *each.notes * isinstance(item, InputFile))
            if len(each.names) < 2:
                remedy = "; give a map's chains with --sequence, parted by colons" * (
                    each.ca is None and each.names == [""]
                )
                raise InputError(f"{each.source or each.id}: one protein chain is not a complex{remedy}")
        maps: list[Map] = list(assemblies)
        named = ids.distinct(maps) if isinstance(item, InputFile) else maps
        return [Query(each, None, (number, entry)) for entry, each in enumerate(named)]

    def _assemblies(self, item: Any) -> list[Assembly]:
        if len(chains := _sequences(self._options.sequence)) > 1:
            whole = replace(self._options, chain=None, range=None, sequence="".join(chains), join_chains=True)
            maps = self._maps(item, whole)
            maps = select([_parted(each, chains) for each in maps], self._options, maps[0].source)
        else:
            maps = self._maps(item, options := replace(self._options, join_chains=False))
            if maps[0].ca is None and len(maps) > 1:  # only when joined does a map keep its interfaces
                maps = self._maps(item, replace(options, join_chains=True))
        return [Assembly.of(list(own), name) for name, own in groupby(maps, _entry_name)]

    def _maps(self, item: Any, options: LoadOptions) -> list[Map]:
        if isinstance(item, InputFile):
            return load_source(item, options, self._registry, quiet=True)
        return load_all(item, registry=self._registry, **asdict(options))


def _sequences(option: str | None) -> list[str]:
    """Those of a FASTA file, or typed with colons between them."""
    if not option:
        return []
    if re.fullmatch("[A-Z]+(:[A-Z]+)*", option):
        return option.split(":")
    file = next(iter_sources(option))
    return [record.letters() for record in read_records(file, file.read().text, every_row=False)]


def _parted(protein: Map, chains: list[str]) -> Map:
    """Into these chains, unless it names its own."""
    if len(set(protein.own_numbering()["chain"].tolist())) > 1 or protein.ca is not None:
        return protein
    parts = [numbering_of(np.arange(len(each)) + 1, chain_name(n).encode()) for n, each in enumerate(chains)]
    return replace(protein, numbering=np.concatenate(parts))


def _entry_name(chain: Map) -> str:
    return chain.id.removesuffix("_" + chain.own_numbering()["chain"][0].decode(errors="replace"))
