"""Comparing two complexes: a search of a library of one."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import Any

from ccframe.inputs.assemblies import load_complex
from ccframe.model import Hit, InputError, MapSet
from ccframe.model.columns import EVALUE
from ccframe.plugin import Registry
from ccframe.scheduling import Workers
from ccframe.search.complexes.algorithm import ComplexSearch
from ccframe.search.method import Method
from ccframe.search.request import Request
from ccframe.store.targets import Libraries, Targets


def compare_complexes(a: Any, b: Any, library: Libraries | None, request: Request, registry: Registry) -> Hit:
    query, paths = load_complex(a, registry=registry), list[str]()
    if library is None:
        template = load_complex(b, registry=registry)
    else:
        targets = Targets.of(library)
        if (number := targets.entry_named(b)) is None:
            raise InputError(f"{', '.join(targets.names)}: there is no complex {b!r}")
        size = len(targets) - len(ComplexSearch(Method.of(request, registry), targets).unusable())
        template, paths = targets.assembly(number), [str(each.path) for each in targets.libraries]
        request = replace(request, library_size=request.library_size or size)
    method = Method.of(replace(request, exhaustive=True), registry)
    with closing(Workers(1)) as workers:
        hits = ComplexSearch(method, Targets.of(MapSet.of(template.chains())), template).hits(query, workers)
    if request.library_size is None:
        del hits.columns[EVALUE]
    info = replace(hits.info, libraries=tuple(paths), library_size=request.library_size)
    return replace(hits, info=info, find_template=lambda hit: template.led_by(hit.template_chains))[0]
