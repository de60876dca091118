"""A row for each domain of a chain: where it is, and with a library, what it is."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from ccframe import domains
from ccframe.inputs import LoadOptions
from ccframe.inputs.queries import Queries, warn_skipped
from ccframe.model import CcframeError, Domain, Hits, Map
from ccframe.model.numbering import numbering_of, text_of
from ccframe.model.regions import is_domain, regions_of
from ccframe.plugin import Registry, default_registry
from ccframe.search import search_many
from ccframe.store.targets import Libraries, Targets


class Annotation(NamedTuple):
    """One domain, or a stretch that is none. The fields are the columns of `ccframe annotate`, or None."""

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
    reason: str | None = None  # why it is not convincing
    description: str | None = None  # the query's
    prob: float | None = None  # that the best template is of the same superfamily
    closest: str | None = None  # the hit with the highest TM-score
    closest_qtmscore: float | None = None
    # What the best template is, unless it is unconvincing.
    template_description: str | None = None
    template_family: str | None = None  # its whole label
    template_family_name: str | None = None
    taxid: int | None = None
    taxname: str | None = None
    superfamily_prob: float | None = None  # that the domain is in its superfamily, given the other hits

    @property
    def is_domain(self) -> bool:
        return is_domain(self.verdict, self.reason)


class ProteinAnnotation(NamedTuple):
    """One chain: the columns of `ccframe annotate --by-protein`.

    A list has a value for each domain, or else `-`, with semicolons between.
    """

    query: str
    length: int
    plddt: float | None
    verdict: str | None  # of its surest domain
    reason: str | None  # why that is not convincing, or why it has no domain
    domains: int
    coverage: float  # the share of its residues that are in them
    domain_ranges: str | None
    folds: str | None
    fold_names: str | None
    superfamilies: str | None
    templates: str | None
    evalues: str | None
    copies: str | None
    description: str | None


SPLIT_COLUMNS = Annotation._fields[: Annotation._fields.index("verdict")]


class Layout(NamedTuple):
    """A chain, with the 0-based positions and the row of each of its domains."""

    chain: Map
    positions: list[np.ndarray]
    rows: list[Annotation]
    copies: tuple[str, ...] = ()

    def summary(self) -> ProteinAnnotation:
        domains = [row for row in self.rows if row.is_domain]
        if domains:
            first = min(domains, key=lambda row: np.inf if row.evalue is None else row.evalue)
        else:
            first = max(self.rows, key=lambda row: row.length)

        def listed(name: str) -> str | None:
            values = [None if row.verdict == "unconvincing" else getattr(row, name) for row in domains]
            texts = ("-" if x is None else f"{x:.2g}" if name == "evalue" else x for x in values)
            return ";".join(texts) if any(value is not None for value in values) else None

        return ProteinAnnotation(
            query=first.query,
            length=len(self.chain),
            plddt=_mean_plddt(self.chain, slice(None)),
            verdict=first.verdict,
            reason=first.reason,
            domains=len(domains),
            coverage=round(sum(row.length for row in domains) / len(self.chain), 3),
            domain_ranges=";".join(row.domain_range for row in domains) or None,
            folds=listed("fold"),
            fold_names=listed("fold_name"),
            superfamilies=listed("superfamily"),
            templates=listed("template"),
            evalues=listed("evalue"),
            copies=first.copies,
            description=first.description,
        )


def split(queries: Any, **keywords: Any) -> list[Annotation]:
    """The domains of one query or many, by their maps alone. The keywords are those of `split_layouts`."""
    return [row for layout in split_layouts(queries, **keywords) for row in layout.rows]


@overload
def annotate(
    queries: Any, library: Libraries, *, by_protein: Literal[False] = False, **keywords: Any
) -> list[Annotation]: ...
@overload
def annotate(
    queries: Any, library: Libraries, *, by_protein: Literal[True], **keywords: Any
) -> list[ProteinAnnotation]: ...
def annotate(queries: Any, library: Libraries, *, by_protein: bool = False, **keywords: Any) -> list[Any]:
    """The domains that a search finds, each with its verdict, and at least one row for each protein.

    `by_protein` gives exactly one. The other arguments are those of `search_many`.
    """
    layouts = annotated_layouts(queries, library, **keywords)
    if by_protein:
        return [layout.summary() for layout in layouts]
    return [row for layout in layouts for row in layout.rows]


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
    found, copies = regions_of(hits), tuple(hits.info.copies)
    rows = [_described(each, targets)._replace(copies=",".join(copies) or None) for each in found]
    return Layout(hits.query, [each.positions for each in found], rows, copies)


def _placed(chain: Map, number: int, positions: np.ndarray) -> Annotation:
    counted = text_of(numbering_of(np.arange(1, len(chain) + 1)), positions, name_chains=False)
    plddt = _mean_plddt(chain, positions)
    return Annotation(chain.id, number, chain.range_text(positions), counted, len(positions), plddt)


def _mean_plddt(chain: Map, positions: np.ndarray | slice) -> float | None:
    return None if chain.plddt is None else round(float(chain.plddt[positions].mean()), 1)


def _described(domain: Domain, targets: Targets) -> Annotation:
    best, rival, verdict, query = domain.best, domain.runner_up, domain.verdict, domain.hits.query
    row = _placed(query, domain.number, domain.positions)._replace(
        verdict=verdict.status,
        reason=verdict.reason and verdict.reason.value,
        description=query.description or None,
    )
    if best is None:
        return row
    row = row._replace(template=best.template, evalue=best.evalue, prob=best.prob)
    if query.ca is not None and len(best.positions) == row.length:  # else it was searched in pieces
        row = row._replace(**_superposed(domain))
    if rival:
        row = row._replace(runner_up=rival.template, runner_up_fold=rival.fold, runner_up_evalue=rival.evalue)
    if verdict.status == "unconvincing":
        return row
    row = row._replace(template_description=best.template_description, taxid=best.taxid, taxname=best.taxname)
    if best.label:
        classes, superfamily = targets.library_of(best).classification, domain.superfamily
        row = row._replace(
            fold=best.fold,
            fold_name=best.fold_name,
            superfamily=superfamily,
            superfamily_name=superfamily and classes.names.get(superfamily),
            superfamily_prob=domain.membership and domain.membership.prob,
            template_family=best.label,
            template_family_name=classes.names.get(best.label),
        )
    return row


def _superposed(domain: Domain) -> dict[str, Any]:
    """The best hit's TM-score, and the highest among the reported hits."""
    hits = domain.hits
    if not hits or hits.info.sort:  # else the best hit is the first of them
        hits = domain.leaders[:1]
    own = hits[0].qtmscore
    scored = [(own, hits[0].template), *zip(*map(domain.hits.values, ("qtmscore", "template")), strict=True)]
    highest, closest = max(scored, key=lambda each: each[0] or 0)
    return {"qtmscore": own, "closest": highest and closest, "closest_qtmscore": highest}
