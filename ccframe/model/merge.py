"""Several predictions of one target, merged as the paper does."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ccframe.model.alignment import TIE_BREAK, Alignments
from ccframe.model.columns import RC
from ccframe.model.errors import InputError
from ccframe.model.hit import Hits

_log = logging.getLogger("ccframe")


def merge_hits(predictions: Iterable[Hits], top: int | None = None, *, id: str | None = None) -> Hits:
    """All hits pooled and sorted by score, with each template where it first appears.

    A row keeps the scores, domain and alignment of the prediction that the column `prediction` names.
    `top` counts for each domain. The target is called `id`, by default what all the names start with.
    """
    lists = list(predictions)
    if not lists:
        raise InputError("there are no predictions to merge")
    longest = max(lists, key=lambda hits: len(hits.query))
    if len({hits.query.sequence for hits in lists} - {None}) > 1:
        _log.warning("the merged predictions have different sequences; are they of one target?")
    id = id or os.path.commonprefix([hits.query.id for hits in lists]).rstrip("._- ") or "merged"  # noqa: RUF071

    filled = [hits for hits in lists if len(hits)] or [longest]
    names = [name for name in longest.columns if all(name in hits.columns for hits in filled)]
    columns = {name: np.concatenate([hits.columns[name] for hits in filled]) for name in names}
    info = longest.info
    if len({hits.scorer for hits in filled}) > 1:  # a scorer sat out some of them
        info = replace(info, scorer=RC, higher_is_better=True)
    scores = columns[info.scorer] * (1 if info.higher_is_better else -1)
    alignments = Alignments.concatenate(hits.alignments for hits in filled)
    order = np.lexsort((columns["template"], -np.nan_to_num(alignments.column(TIE_BREAK)), -scores))
    templates = (
        columns["template"] + "/" + columns["library"] if "library" in columns else columns["template"]
    )
    rows = order[np.sort(np.unique(templates[order], return_index=True)[1])]

    domains = columns.get("domain", np.ones(len(order)))[rows]
    places = np.zeros(len(rows), np.int64)
    for domain in np.unique(domains):
        places[domains == domain] = np.arange(1, np.count_nonzero(domains == domain) + 1)
    kept = places <= (top or len(rows))
    columns = {name: values[rows[kept]] for name, values in columns.items()}
    columns |= {
        "prediction": columns["query"],
        "query": np.full(kept.sum(), id, object),
        "rank": np.arange(1, kept.sum() + 1),
        "domain_rank": places[kept],
    }
    notes = (
        f"Merged from {len(lists)} predictions; each row has the scores of the one that matched it best.",
        *dict.fromkeys(note for hits in lists for note in hits.info.notes),
    )
    # Predictions may split differently, so the target is one domain, with one verdict.
    target, info = replace(longest.query, id=id), replace(info, notes=notes, sort=None)
    return Hits(target, columns, alignments.take(rows[kept]), info, longest.find_template)
