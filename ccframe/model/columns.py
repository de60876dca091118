"""The names of the columns of hits. docs/output.md explains them."""

from __future__ import annotations

import numpy as np

from ccframe.model import pairwise

Columns = dict[str, np.ndarray]
"""Equally long arrays by column name. Text has dtype object. A missing value is NaN or None."""

RC, EVALUE, PROB, CONTEXT = "rc", "evalue", "prob", "context_score"
INTERFACE_RC, INTERFACE_SCORE = "interface_rc", "interface_score"  # of complexes
OF_COMPLEXES = ("query_chains", "template_chains", INTERFACE_RC)
POSITIONS = ("qstart", "qend", "tstart", "tend", "qcut")  # -1 where there is none
STANDARD = (
    *("query", "template", "rank", RC, "label", EVALUE, "fold_score", "aligner_score"),
    *("qstart", "qend", "tstart", "tend", "qcov", "tcov", "alnlen", "qlen", "tlen"),
    *("domain", "domain_range", "domain_rank", "fold", "fold_name", PROB, CONTEXT),
    *("template_description", "taxid", "taxname"),
)
FROM_INFO = ("aligner", "scorer", "representation", "mode")
DERIVED = (
    "target",
    "bits",
    "copies",
    "description",
    *FROM_INFO,
    *pairwise.COLUMNS,
)  # computed when asked for
