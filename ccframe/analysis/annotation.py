"""A row for each domain of a chain: where it is, and with a library, what it is."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ccframe import domains
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, Domain, Hits, Map
from ccframe.model.numbering import numbering_of, text_of
from ccframe.model.verdict import LIKELY
from ccframe.plugin import Registry, default_registry
from ccframe.search import search_many
from ccframe.store.targets import Libraries, Targets


class Annotation(NamedTuple):
    """One domain. The fields are the columns of `ccframe annotate`, and None where there is no value."""

    query: str
    domain: int  # from 1, in the order in which they start
    domain_range: str  # in the file's own numbers, as `--range` takes them
    position_range: str  # counting the chain's residues from 1
    length: int
    plddt: float | None  # the mean
    # `split` ends here.
    verdict: str | None = None
    fold: str | None = None  # the best template's classes, unless it is unconvincing
    fold_name: str | None = None
    superfamily: str | None = None  # only where it is likely
    superfamily_name: str | None = None
    template: str | None = None
    evalue: float | None = None
    qtmscore: float | None = None
    runner_up: str | None = None  # the best template of another fold
    runner_up_fold: str | None = None
    runner_up_evalue: float | None = None
    copies: str | None = None  # the ids of identical chains, with commas between
    prob: float | None = None  # that the best template is of the same superfamily
    template_description: str | None = None
    taxid: int | None = None
    taxname: str | None = None


SPLIT_COLUMNS = Annotation._fields[: Annotation._fields.index("verdict")]


class Layout(NamedTuple):
    """A chain, with the 0-based positions and the row of each of its domains."""

    chain: Map
    positions: list[np.ndarray]
    rows: list[Annotation]
    copies: tuple[str, ...] = ()


def split(queries: Any, **keywords: Any) -> list[Annotation]:
    """The domains of one query or many, by their maps alone. The keywords are those of `split_layouts`."""
    return [row for layout in split_layouts(queries, **keywords) for row in layout.rows]


def annotate(queries: Any, library: Libraries, **keywords: Any) -> list[Annotation]:
    """The domains that a search finds, each with its verdict. The arguments are those of `search_many`."""
    return [row for layout in annotated_layouts(queries, library, **keywords) for row in layout.rows]


def split_layouts(
    queries: Any,
    *,
    load_options: LoadOptions | None = None,
    on_error: Callable[[CcframeError], None] | None = None,
    progress: Callable[[float, int | None], None] | None = None,
    registry: Registry | None = None,
) -> Iterator[Layout]:
    """As in `search_many`. With a range, only that is split."""
    options = (load_options or LoadOptions()).for_mode("default")
    inputs = Queries(queries, options, registry or default_registry())
    for query in inputs.usable(on_error or warn_skipped, progress):
        chain, found = query.map, domains.split(query.selected())
        if query.selection is not None:
            found = [query.selection[each] for each in found]
        yield Layout(chain, found, [_placed(chain, number, each) for number, each in enumerate(found, 1)])


def annotated_layouts(queries: Any, library: Libraries, **keywords: Any) -> Generator[Layout, None, None]:
    targets = Targets.of(library, keywords.get("threads"))
    with closing(search_many(queries, targets, **keywords)) as answers:
        yield from (_layout_of(hits, targets) for hits in answers)


def _layout_of(hits: Hits, targets: Targets) -> Layout:
    found, copies = hits.domains, tuple(hits.info.copies)
    rows = [_described(each, targets)._replace(copies=",".join(copies) or None) for each in found]
    return Layout(hits.query, [each.positions for each in found], rows, copies)


def _placed(chain: Map, number: int, positions: np.ndarray) -> Annotation:
    counted = text_of(numbering_of(np.arange(1, len(chain) + 1)), positions, name_chains=False)
    plddt = None if chain.plddt is None else round(float(chain.plddt[positions].mean()), 1)
    return Annotation(chain.id, number, chain.range_text(positions), counted, len(positions), plddt)


def _described(domain: Domain, targets: Targets) -> Annotation:
    best, rival, status = domain.best, domain.runner_up, domain.verdict.status
    row = _placed(domain.hits.query, domain.number, domain.positions)._replace(verdict=status)
    if best is None:
        return row
    row = row._replace(template=best.template, evalue=best.evalue, prob=best.prob, qtmscore=best.qtmscore)
    row = row._replace(template_description=best.template_description, taxid=best.taxid, taxname=best.taxname)
    if rival:
        row = row._replace(runner_up=rival.template, runner_up_fold=rival.fold, runner_up_evalue=rival.evalue)
    if best.label and status != "unconvincing":
        classes = targets.library_of(best).classification
        superfamily = classes.superfamily(best.label) if (best.prob or 0) >= LIKELY else None
        name = superfamily and classes.names.get(superfamily)
        row = row._replace(
            fold=best.fold, fold_name=best.fold_name, superfamily=superfamily, superfamily_name=name
        )
    return row
