"""Hits for reading in a terminal."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ccframe.model import Hits
from ccframe.model.columns import CONTEXT, INTERFACE_RC, INTERFACE_SCORE, OF_COMPLEXES, POSITIONS, STANDARD
from ccframe.report.columns import Printed, stored_names
from ccframe.report.text import printable, texts
from ccframe.report.verdict import verdicts

_NUMBERS = {
    "plddt": "%.0f",
    "fold_score": "%.1f",
    "prob": "%.2f",
    "rc": "%.3f",
    "qcov": "%.2f",
    "tcov": "%.2f",
    "evalue": "%.2g",
    "coverage": "%.2f",
    INTERFACE_RC: "%.3f",
    INTERFACE_SCORE: "%.1f",
    **dict.fromkeys(("qtmscore", "ttmscore", "closest_qtmscore"), "%.2f"),
}
_REMARKS = {
    "qauthor": "the aligned residues of the query, by its file's own numbers",
    "qauthor_cut": "a circular permutation: the template starts over at this residue of the query",
    "tauthor": "those of the template",
    "fold_score": "about the log odds of a shared fold",
    "prob": "the probability of a shared superfamily",
    "log10_pvalue_query": "the paper's P-value, with the query's contacts as degrees of freedom",
    "log10_pvalue_template": "with the template's; unrelated proteins get small ones too",
    "rc_mean": "of rc over random alignments of these two maps",
    "alignment_z": "how good the alignment is, not how related the proteins are",
    "moments": "how the mean and sd were got",
    "qcut": "a circular permutation: the template starts at this residue of the query",
    "rmsd": "Å, over the aligned CA atoms",
    "qtmscore": "TM-score by the length of the query, or of its --range",
    "ttmscore": "by the template's",
    INTERFACE_RC: "r_c of the contacts between those chains",
    INTERFACE_SCORE: "about -log10 of the chance that unrelated interfaces match as well",
}
_MAY_BE_CUT = ("fold_name", "fold_names", "description", "template_description", "inputs")  # to fit the line
_LEAST_CUT_WIDTH = 20
_RANGES, _MOST_SEGMENTS = ("qauthor", "tauthor"), 3


def method(hits: Hits) -> str:
    """How the hits were got, in a line."""
    named = [f"{key} {hits.info[key]}" for key in ("aligner", "mode", "representation") if hits.info[key]]
    return ", ".join([*named, _order(hits)])


def _order(hits: Hits) -> str:
    if hits.info.sort:
        return f"sorted by {hits.info.sort}"
    scores, contexts = hits.values(hits.scorer), hits.values(CONTEXT)
    is_reordered = any(context not in (None, score) for score, context in zip(scores, contexts, strict=True))
    return f"ranked by {hits.scorer}" + f", and doubtful hits by {CONTEXT}" * is_reordered


def table(hits: Hits, names: Sequence[str] | None = None) -> Iterator[str]:
    """A heading, a row for each hit, and the verdict."""
    chains = ", ".join([hits.query.id, *hits.info.copies])
    origin = f", contacts by {hits.query.predictor}" if hits.query.predictor else ""
    yield printable(f"{chains}: {len(hits.query)} residues{origin}; {method(hits)}")
    if hits.query.description:
        yield printable(hits.query.description)
    if len(hits):
        yield ""
        printed = Printed(hits)
        yield from grid({name: printed[name] for name in names or _default_names(hits)})
    yield ""
    for verdict in verdicts(hits):
        if verdict.domain:
            yield f"Domain {verdict.domain} ({verdict.domain_range})"
        yield from (printable("  " * bool(verdict.domain) + sentence) for sentence in verdict.sentences())
    yield from map(printable, hits.info.notes)
    yield ""


def card(hits: Hits, names: Sequence[str] | None = None) -> Iterator[str]:
    """One comparison, a line for each column that has a value."""
    printed = Printed(hits)
    if names is None:
        hidden = ("rank", *POSITIONS, "domain", "domain_range", "domain_rank", "context_score")
        stored = [name for name in stored_names(hits) if name not in hidden]
        names = [*stored[:2], *hits.place_names(), *stored[2:], "aligner", "representation"]
    width = max(map(len, names))
    for name in names:
        if text := texts(printed[name], "%.4g", printable)[0]:
            remark = _REMARKS.get(name, "")
            yield f"{name:<{width}}  {text:<10}  {remark}".rstrip()
    yield from map(printable, hits.info.notes)


def _default_names(hits: Hits) -> list[str]:
    split = ["domain"] if len(set(hits.values("domain"))) > 1 else []
    extra = [name for name in hits.columns if name not in (*STANDARD, "qcut")]
    names = ["rank", *split, "template", "label", hits.scorer, "rc", "evalue", "prob", *extra]
    names += filter(None, [hits.info.sort])
    names += [*hits.place_names(), "qcov", "tcov", "taxname", "fold_name", "template_description"]
    if INTERFACE_RC in hits.columns:
        names = ["rank", "template", *OF_COMPLEXES, "evalue", *extra, "template_description"]
    printed = Printed(hits)
    return [name for name in dict.fromkeys(names) if any(value is not None for value in printed[name])]


def _outlined(text: str) -> str:
    """A range that breaks at every missing loop would fill the line, so it becomes A:16..245."""
    if len(segments := text.split(",")) <= _MOST_SEGMENTS:
        return text
    first, last = (re.fullmatch(r"(.*:|)(-?\w+)-(-?\w+)", each) for each in (segments[0], segments[-1]))
    return f"{first[1]}{first[2]}..{last[1] * (last[1] != first[1])}{last[3]}" if first and last else text


def grid(values_by_name: Mapping[str, Sequence[Any]]) -> Iterator[str]:
    """Columns under their names, with text to the left and numbers to the right."""
    columns: list[list[str]] = []
    for name, values in values_by_name.items():
        cells = [name, *texts(values, _NUMBERS.get(name, "%#.4g"), printable)]
        cells = list(map(_outlined, cells)) if name in _RANGES else cells
        width = max(map(len, cells))
        if name in _MAY_BE_CUT:
            room = shutil.get_terminal_size().columns - sum(len(column[0]) + 2 for column in columns)
            sharing = sum(each in _MAY_BE_CUT for each in list(values_by_name)[len(columns) :])
            width = min(width, max((room + 2) // sharing - 2, _LEAST_CUT_WIDTH))
            cells = [text if len(text) <= width else f"{text[: width - 3]}..." for text in cells]
        is_text = any(isinstance(value, str) for value in values)
        columns.append([text.ljust(width) if is_text else text.rjust(width) for text in cells])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
