"""From the rankings of a query's parts to the hits that are reported: cuts, labels and explanations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ccframe.model import Alignments, Columns, Hits, Representation
from ccframe.search.method import EVALUE, RC
from ccframe.search.parts import Found, PartSearch
from ccframe.store.index_recorder import Answer


def answer_of(search: PartSearch, parts: Sequence[Found]) -> Answer:
    """Each part is reported as a domain."""
    method, choices = search.method, search.method.choices
    passed = [np.flatnonzero(_passes(search, found)) for found in parts]
    reported = [rows[: choices.top] for rows in passed]
    columns, alignments = _table(search, parts, reported)
    info = {
        "aligner": method.aligner.name,
        "scorer": method.scorer,
        "higher_is_better": method.higher_is_better,
        "representation": Representation.of(search.query.kind, choices.representation).value,
        "mode": choices.mode,
        "protocol": choices.protocol,
        "statistics": [name for name in method.statistics if name not in method.objections],
        "library_size": search.library_size,
        "searched": len(search.candidates),
        "aligned": max(map(len, parts)),
        "shortlist": method.screener and method.screener.name,
        "leading_folds": _leading_folds(search, parts),
        "notes": _notes(search, parts, passed),
        **search.cost._asdict(),
    }
    scores = {number: found.columns[method.scorer] for number, found in enumerate(parts, 1)}
    return Answer(Hits(search.query, columns, alignments, info), scores)


def range_text(positions: np.ndarray) -> str:
    """Increasing 0-based positions as people read them: `1-80,150-200`."""
    runs = np.split(positions + 1, np.flatnonzero(np.diff(positions) > 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" for run in runs)


def _passes(search: PartSearch, found: Found) -> np.ndarray:
    choices, passes = search.method.choices, np.ones(len(found), bool)
    if choices.evalue is not None:
        passes &= found.columns[EVALUE] <= choices.evalue
    if choices.significant:
        passes &= found.columns["significant"].astype(bool)
    return passes


def _table(
    search: PartSearch, parts: Sequence[Found], rows: Sequence[np.ndarray]
) -> tuple[Columns, Alignments]:
    """These rows of each part, best first over the whole query."""
    scores = list(map(search.describe, parts, rows))
    targets, counts = search.targets, list(map(len, rows))
    order = np.argsort(-np.concatenate([p.score[r] for p, r in zip(parts, rows, strict=True)]), kind="stable")
    templates = np.concatenate([p.templates[r] for p, r in zip(parts, rows, strict=True)])[order]
    batches = [found.alignments(chosen) for found, chosen in zip(parts, rows, strict=True)]
    alignments = batches[0] if len(parts) == 1 else Alignments.concatenate(batches).take(order)
    domains = np.repeat(np.arange(len(parts)), counts)[order]

    def scored(name: str) -> np.ndarray:
        pieces = [each.get(name, np.full(n, np.nan)) for each, n in zip(scores, counts, strict=True) if n]
        return np.concatenate(pieces)[order] if pieces else np.empty(0)

    columns = {
        "query": np.full(len(order), search.query.id, object),
        "template": targets.ids[templates],
        "rank": np.arange(1, len(order) + 1),
        **{name: scored(name) for name in search.method.columns},
        **{name: values[templates] for name, values in targets.classes.items()},
        **_extent(alignments, len(search.query), targets.lengths[templates]),
        "domain": domains + 1,
        "domain_range": np.array([range_text(found.positions) for found in parts], object)[domains],
        "domain_rank": np.concatenate([np.arange(1, count + 1) for count in counts])[order],
    }
    if len(targets.libraries) > 1:
        columns["library"] = np.array(targets.names, object)[targets.owners(templates)]
    return columns, alignments


def _extent(alignments: Alignments, query_length: int, template_lengths: np.ndarray) -> Columns:
    """Where alignments lie. As in BLAST, coverage and length include the gaps within them."""
    sizes = alignments.sizes
    filled = np.flatnonzero(sizes)
    first, last = np.full((2, len(sizes), 2), -1)
    first[filled] = alignments.pairs[alignments.offsets[filled]]
    last[filled] = alignments.pairs[alignments.offsets[filled + 1] - 1]
    query_span, template_span = (last - first + 1).T * (sizes > 0)
    return {
        "qstart": first[:, 0],
        "qend": last[:, 0],
        "tstart": first[:, 1],
        "tend": last[:, 1],
        "qcov": query_span / query_length,
        "tcov": template_span / template_lengths,
        "alnlen": query_span + template_span - sizes,
        "qlen": np.full(len(sizes), query_length),
        "tlen": template_lengths,
    }


def _leading_folds(search: PartSearch, parts: Sequence[Found]) -> list[dict[str, Any]]:
    """`Hits.leading_folds` of the rankings before any cut, since the runner-up is often below it."""
    leaders, classes, names = [], search.targets.classes, (RC, EVALUE, search.method.scorer)
    for domain, found in enumerate(parts, 1):
        folds = classes["fold"][found.templates]
        rivals = np.flatnonzero(folds != folds[0]) if folds[:1].any() else np.arange(1, len(found))
        for row in [0, *rivals[:1].tolist()][: len(found)]:
            scores = {name: found.columns[name].item(row) for name in names if name in found.columns}
            leaders.append(
                {
                    "template": search.targets.ids[found.templates[row]],
                    **{name: values[found.templates[row]] for name, values in classes.items()},
                    EVALUE: None,
                    **{name: score for name, score in scores.items() if score == score},
                    "domain": domain,
                    "domain_range": range_text(found.positions),
                }
            )
    return leaders


def _notes(search: PartSearch, parts: Sequence[Found], passed: Sequence[np.ndarray]) -> list[str]:
    method, choices = search.method, search.method.choices
    notes = [
        f"Ranked by {method.scorer} instead of {name}: {objection}."
        if name in method.scorers
        else f"No {', '.join(method.statistics[name].columns)}: {objection}."
        for name, objection in method.objections.items()
    ]
    cuts = [] if choices.evalue is None else [f"has an E-value of {choices.evalue:g} or less"]
    cut = " and ".join(cuts + ["passes the paper's filter"] * choices.significant)
    for domain, (found, rows) in enumerate(zip(parts, passed, strict=True), 1):
        where = f" for domain {domain}" if len(parts) > 1 else ""
        if not len(found):
            cause = "it has no contacts" if len(search.candidates) else "every template is excluded"
            notes.append(f"No hits{where}: {cause}.")
        elif not len(rows):
            notes.append(f"No hits{where}: none of the {len(found):,} templates aligned {cut}.")
        elif choices.evalue is not None and choices.top and len(rows) > choices.top:
            notes.append(f"{len(rows):,} hits{where} pass the cut; --top reports only {choices.top:,}.")
    return notes
