"""From the rankings of a query's domains to the hits that are reported: cuts, labels and explanations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ccframe.model import Alignments, Columns, Hits, Representation, SearchInfo
from ccframe.model.columns import CONTEXT, PROB
from ccframe.model.hit import Part
from ccframe.model.pairwise import SUPERPOSITION
from ccframe.model.reason import MIRROR_NOTE, is_mirror_image
from ccframe.model.sorting import sort_keys, sortable_column
from ccframe.model.verdict import Membership
from ccframe.search.near_copies import reported
from ccframe.search.ranking import Ranking
from ccframe.search.runner_up import leaders_of
from ccframe.search.stages import Stages


def answer_of(
    stages: Stages, rankings: Sequence[Ranking], copies: tuple[str, ...] = (), of_range: bool = False
) -> Hits:
    query, method, request = stages.query, stages.method, stages.method.request
    merits = [ranking.columns.get(CONTEXT, ranking.merit) for ranking in rankings]
    if request.sort:
        sorted_by = [_values_of(stages, ranking, request.sort) for ranking in rankings]
        keys = sort_keys(request.sort, np.concatenate(sorted_by), method.scorer, method.higher_is_better)
        places = np.argsort(np.lexsort([-np.concatenate(merits), keys]))
        merits = np.split(-places, np.cumsum(list(map(len, rankings)))[:-1])
    orders = [np.argsort(-each, kind="stable") for each in merits]
    passed = [order[ranking.passing()[order]] for ranking, order in zip(rankings, orders, strict=True)]
    chosen = [reported(stages, ranking, rows) for ranking, rows in zip(rankings, passed, strict=True)]
    parts, tables = [], []
    for number, (ranking, order, rows) in enumerate(zip(rankings, orders, chosen, strict=True), 1):
        leaders, text = leaders_of(stages.targets, ranking), query.range_text(ranking.positions)
        shown = stages.described(ranking.take(rows))
        tables.append(_table(stages, shown, np.arange(len(rows)), number, text))
        if request.sort:
            tables[-1].columns[request.sort] = sorted_by[number - 1][rows]
        leading = _table(stages, ranking.take(leaders), np.argsort(order)[leaders], number, text)
        scores, probs = ranking.columns[method.scorer], ranking.columns.get(PROB)
        membership = Membership.of(stages.targets.superfamilies(ranking.templates), probs, ranking.spans())
        parts.append(Part(number, ranking.positions, text, scores, leading, membership=membership))
    hits = tables[0]
    if len(tables) > 1:
        filled = [table for table in tables if len(table)] or tables
        columns = {name: np.concatenate([table.columns[name] for table in filled]) for name in hits.columns}
        hits = Hits(query, columns, Alignments.concatenate(table.alignments for table in tables))
        own = [merit[rows] for merit, rows in zip(merits, chosen, strict=True)]
        hits = hits.take(np.argsort(-np.concatenate(own), kind="stable"))
        hits.columns["rank"] = np.arange(1, len(hits) + 1)
    info = SearchInfo.now(
        aligner=method.aligner.name,
        scorer=method.scorer,
        higher_is_better=method.higher_is_better,
        representation=Representation.of(query.kind, request.representation).value,
        mode=request.mode,
        protocol=request.protocol,
        statistics=tuple(name for name in method.statistics if name not in method.objections),
        shortlist=method.shortlisted_by,
        library_size=stages.library_size,
        searched=stages.searched,
        aligned=max(len(np.unique(ranking.templates)) for ranking in rankings),
        of_range=of_range,
        sort=request.sort,
        cut_short=any(len(rows) > (request.top or len(rows)) for rows in passed),
        copies=copies,
        reused=stages.reused,
        notes=(*method.notes(), *_notes(stages, rankings, passed, copies)),
        **stages.cost._asdict(),
    )
    return replace(hits, info=info, parts=parts)


def _values_of(stages: Stages, ranking: Ranking, name: str) -> np.ndarray:
    """Any column that hits can have, for every row."""
    if any(name in backend.columns for backend in stages.method.backends(reported_only=True)):
        ranking = stages.described(ranking)
    table = _table(stages, ranking, np.arange(len(ranking)), 1, "")
    searched = Part(1, ranking.positions, "", ranking.merit, table[:0])
    info = SearchInfo(scorer=stages.method.scorer, higher_is_better=stages.method.higher_is_better)
    table = replace(table, info=info, parts=[searched], find_template=stages.targets.find_template)
    return sortable_column(table, name)


def _table(stages: Stages, ranking: Ranking, places: np.ndarray, domain: int, domain_range: str) -> Hits:
    """One domain's rows, with alignments in positions of the whole query."""
    targets, templates, count = stages.targets, ranking.templates, len(ranking)
    alignments = ranking.alignments()
    extent = _extent(alignments, ranking.positions, targets.lengths[templates])
    if len(ranking.positions) < len(stages.query):
        alignments.pairs[:, 0] = ranking.positions[alignments.pairs[:, 0]]
    columns = {
        "query": np.full(count, stages.query.id, object),
        "template": targets.ids(templates),
        "rank": places + 1,
        **{name: ranking.columns.get(name, np.full(count, np.nan)) for name in stages.method.columns},
        **targets.classes(templates),
        **extent,
        "alnlen": alignments.widths(targets.lengths[templates]),
        "qlen": np.full(count, len(stages.query)),
        "tlen": targets.lengths[templates],
        "domain": np.full(count, domain),
        "domain_range": np.full(count, domain_range, object),
        "domain_rank": places + 1,
    }
    if len(targets.libraries) > 1:
        columns["library"] = np.array(targets.names, object)[targets.owners(templates)]
    return Hits(stages.query, columns, alignments)


def _extent(alignments: Alignments, positions: np.ndarray, template_lengths: np.ndarray) -> Columns:
    """Where alignments to these positions lie. As in BLAST, coverage includes their gaps."""
    first, last = alignments.bounds()
    query_span, template_span = (last - first + 1).T * (alignments.sizes > 0)
    in_query = np.append(positions, -1)
    return {
        "qstart": in_query[first[:, 0]],
        "qend": in_query[last[:, 0]],
        "tstart": first[:, 1],
        "tend": last[:, 1],
        "qcov": query_span / len(positions),
        "tcov": template_span / template_lengths,
        "qcut": in_query[alignments.cuts()],
    }


def _notes(
    stages: Stages, rankings: Sequence[Ranking], passed: Sequence[np.ndarray], copies: Sequence[str]
) -> list[str]:
    request = stages.method.request
    notes = [f"It stands for the identical chains too: {', '.join(copies)}."] if copies else []
    if is_mirror_image(stages.query):
        notes.append(MIRROR_NOTE)
    if request.sort and stages.query.ca is None and request.sort in SUPERPOSITION:
        notes.append(f"Not sorted by {request.sort}, which needs the query's coordinates.")
    cuts = [] if request.evalue is None else [f"has an E-value of {request.evalue:g} or less"]
    cut = " and ".join(cuts + ["passes the paper's filter"] * request.significant)
    for domain, (ranking, rows) in enumerate(zip(rankings, passed, strict=True), 1):
        where = f" for domain {domain}" if len(rankings) > 1 else ""
        if not np.array_equal(reported(stages, ranking, rows), rows[: request.top]):
            notes.append(f"Near copies of hits{where} made way for other proteins; --top all lists them.")
        if not len(ranking):
            cause = "it has no contacts" if stages.searched else "every template is excluded"
            notes.append(f"No hits{where}: {cause}.")
        elif not len(rows):
            notes.append(f"No hits{where}: none of the {len(ranking):,} templates aligned {cut}.")
        elif request.evalue is not None and request.top and len(rows) > request.top:
            notes.append(
                f"At least {len(rows):,} hits{where} pass the cut; --top reports only {request.top:,}."
            )
    return notes
