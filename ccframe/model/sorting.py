"""The order of hits by any column, for `--sort`."""

from __future__ import annotations

import re

import numpy as np

from ccframe.model.columns import FROM_INFO
from ccframe.model.errors import OptionError
from ccframe.model.hit import Hits

_LOWEST_FIRST = re.compile(r"evalue|pvalue|rmsd|mismatch|gapopen|^[qt](start|end|cut)$")
_UNSORTABLE = ("query", "description", "copies", "rank", "domain", "domain_range", "domain_rank", *FROM_INFO)


def sortable_column(hits: Hits, name: str) -> np.ndarray:
    """A stored or derived one."""
    if name in _UNSORTABLE:
        raise OptionError(f"{name} does not tell one template from another, so hits cannot be sorted by it")
    hits.check_names([name])
    if name in hits.columns:
        return hits.columns[name]
    values = hits.values(name)
    is_text = any(isinstance(value, str) for value in values)
    return np.array(values, object if is_text else float if None in values else None)


def sort_keys(name: str, values: np.ndarray, scorer: str, higher_is_better: bool) -> np.ndarray:
    """They are lowest for the best values and for text from A, and highest for missing values."""
    is_known = (values == values) & np.not_equal(values, np.array(None))
    is_low = not higher_is_better if name == scorer else _LOWEST_FIRST.search(name)
    is_text = any(isinstance(value, str) for value in values[is_known][:1])
    keys = np.full(len(values), np.inf)
    keys[is_known] = np.unique(values[is_known], return_inverse=True)[1] * (1 if is_low or is_text else -1)
    return keys
