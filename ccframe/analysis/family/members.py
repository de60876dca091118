"""The proteins to align, from files, hits and a library's ids."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ccframe.inputs import LoadOptions
from ccframe.inputs.ids import claim
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, Hits, InputError, Map, OptionError
from ccframe.plugin import Registry
from ccframe.store.targets import Libraries, Targets

MOST_MEMBERS, MOST_RESIDUES = 5_000, 1_000_000


def members_of(
    sources: Any,
    library: Libraries | None,
    ids: Iterable[str],
    options: LoadOptions | None,
    registry: Registry,
    threads: int,
    on_error: Callable[[CcframeError], None] | None,
) -> list[Map]:
    """Each has an id of its own, which any format of alignments can hold."""
    if isinstance(sources, Hits):
        sources = [sources.query, *{hit.template: hit.template_map for hit in sources}.values()]
    templates = _templates(library, [ids] if isinstance(ids, str) else list(dict.fromkeys(ids)))
    queries = Queries(sources, (options or LoadOptions()).for_mode("default"), registry, threads=threads)
    _check_size(queries.count() or 0, 0)
    members: list[Map] = []
    taken: dict[str, int] = {}
    residues = 0
    for protein in chain((each.selected() for each in queries.usable(on_error or warn_skipped)), templates):
        id = re.sub(r"[\s\x00-\x1f\x7f]|^[#/>]|^$", "_", protein.id)
        members.append(replace(protein, id=claim(id, taken)))
        _check_size(len(members), residues := residues + len(protein))
    if len(members) < 2:
        raise InputError(f"an alignment needs two members or more, not {len(members)}")
    return members


def _templates(library: Libraries | None, ids: list[str]) -> Iterator[Map]:
    if library is None:
        if ids:
            raise OptionError("members that are named by id need a library")
        return iter(())
    _check_size(len(ids), 0)
    targets, numbers = Targets.of(library), []
    for id in ids:
        if not len(found := targets.numbers_of([id])):
            raise InputError(f"{', '.join(targets.names)}: there is no template {id!r}")
        numbers.append(found[0])
    return (targets[number] for number in numbers)


def _check_size(members: int, residues: int) -> None:
    if members > MOST_MEMBERS or residues > MOST_RESIDUES:
        raise InputError(
            f"an alignment takes at most {MOST_MEMBERS:,} members and {MOST_RESIDUES:,} residues; "
            "choose representatives with `ccframe cluster --level family`"
        )
