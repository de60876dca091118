"""Several predictions of one target, merged as the paper does."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ccframe.model import Alignments, Hits, InputError

_log = logging.getLogger("ccframe")


def merge_hits(predictions: Iterable[Hits], top: int | None = None, *, id: str | None = None) -> Hits:
    """Each template once, at its best rank in any prediction; equal ranks go by score.

    A row keeps its prediction's scores and alignment, and says which in `prediction` and `best_rank`.
    The target is called `id`, by default what the predictions' names start with.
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
    columns |= {"prediction": columns["query"], "best_rank": columns["rank"]}
    sign = 1 if longest.info.get("higher_is_better", True) else -1
    scores = sign * columns[longest.info.get("scorer", "rc")]
    order = np.lexsort((columns["template"], -scores, columns["rank"]))
    templates = (
        columns["template"] + "\0" + columns["library"] if "library" in columns else columns["template"]
    )
    rows = order[np.sort(np.unique(templates[order], return_index=True)[1])][:top]

    columns = {name: values[rows] for name, values in columns.items()}
    ranks = np.arange(1, len(rows) + 1)
    # Predictions may split into different domains, so the merged list is of the target as a whole.
    columns |= {"query": np.full(len(rows), id, object), "rank": ranks, "domain_rank": ranks}
    columns |= {
        "domain": np.ones_like(ranks),
        "domain_range": np.full(len(rows), f"1-{len(longest.query)}", object),
    }
    info = {name: value for name, value in longest.info.items() if name != "leading_folds"}
    info["notes"] = [
        f"Merged from {len(lists)} predictions; each row has the scores of the one that ranked it best.",
        *dict.fromkeys(note for hits in lists for note in hits.info.get("notes", ())),
    ]
    alignments = Alignments.concatenate(hits.alignments for hits in filled).take(rows)
    return Hits(replace(longest.query, id=id), columns, alignments, info, longest.find_template)
