"""What each fitted file says of its own making, so that a test can tell when it has gone stale.

A fit holds only for the inputs that it saw. Its record therefore keeps their means on the example proteins,
which change with any code or weights before it, and not with a comment or a name.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ccframe import examples, fitted
from ccframe.aligners import Descriptors, descriptors
from ccframe.aligners.prefilter import scan_evidence
from ccframe.aligners.windows import UNIT
from ccframe.domains import network
from ccframe.fitted.context import context_evidence
from ccframe.inputs import load
from ccframe.model import Map, MapSet
from ccframe.model.assembly import Assembly
from ccframe.model.contents import Contents
from ccframe.model.numbering import numbering_of
from ccframe.plugin import Settings, Templates
from ccframe.scorers import FoldScore
from ccframe.search.complexes.interfaces import Interfaces
from ccframe.search.complexes.matches import INPUTS as INTERFACE_INPUTS
from ccframe.search.complexes.matches import trials
from ccframe.stats.evalue import shipped
from ccframe.training.batches import aligned_batch, evidence_of

Inputs = Mapping[str, Any]


def _blocks(query: Map, templates: Templates) -> Inputs:
    blocks, pairs = network.inputs(Contents.of(query), np.arange(len(query)))
    features = *blocks.reshape(-1, network.BLOCK, blocks.shape[1]), *pairs
    return {str(number): values for number, values in enumerate(features)}


def _features(query: Map, templates: Templates) -> Inputs:
    features, later = descriptors.network_input(query)
    return {"later": later.sum(axis=1), **{str(number): column for number, column in enumerate(features.T)}}


def _hidden(query: Map, templates: Templates) -> Inputs:
    return {str(number): column for number, column in enumerate(descriptors.hidden_numbers(query).T)}


def _vectors(query: Map, templates: Templates) -> Inputs:
    return {str(number): column / UNIT for number, column in enumerate(descriptors.describe(query).windows.T)}


def _scan(level: int, query: Map, templates: Templates) -> Inputs:
    return scan_evidence(
        Descriptors().prepare_query(query, Settings()), templates, np.arange(len(templates)), level
    )


def _evidence(query: Map, templates: Templates) -> Inputs:
    return evidence_of(query, templates, np.arange(len(templates)))


def _alignments(query: Map, templates: Templates) -> Inputs:
    found = aligned_batch(query, templates, np.arange(len(templates))).alignments
    return {"size": found.sizes, "score": found.scores, "path": found.columns["path"]}


def _scores(query: Map, templates: Templates) -> Inputs:
    scores = FoldScore().score(aligned_batch(query, templates, np.arange(len(templates))), Settings())
    return {"fold_score": scores, **Contents.of(query).traits}


def _context(query: Map, templates: Templates) -> Inputs:
    order = np.argsort(-(scores := _scores(query, templates)["fold_score"]))
    return context_evidence(scores[order], Descriptors().vectors(templates, order, Settings()))


def _interfaces(query: Map, templates: Templates) -> Inputs:
    """Of the query as two chains, against itself as parted elsewhere. No network has a say."""
    places = np.arange(len(query))
    numberings = (numbering_of(places, np.where(places < len(query) // n, b"A", b"B")) for n in (2, 3))
    own, other = (Interfaces(Assembly.of([replace(query, numbering=each)])) for each in numberings)
    (trial,) = trials(own, other, {(1, 1): np.column_stack([places, places])})
    return dict(zip(INTERFACE_INPUTS, trial.inputs, strict=True))


# By file, in the order of fitting.
INPUTS: dict[str, Callable[[Map, Templates], Inputs]] = {
    "splitter": _blocks,
    "descriptors": _features,
    "index": _hidden,
    "superfamilies": _vectors,
    "scan_of_blocks": partial(_scan, descriptors.BLOCKS),
    "scan_of_residues": partial(_scan, descriptors.RESIDUES),
    "substitutions": _alignments,
    "evidence": _evidence,
    "context": _context,
    "calibrations": _scores,
    "interfaces": _interfaces,
}


def mean_inputs(name: str) -> dict[str, float]:
    """What today's code and weights would hand to this fit."""
    structures = [load(path) for path in sorted(examples.STRUCTURES.iterdir())]
    templates, queries = Templates(MapSet.of(structures)), [load(examples.QUERY), *structures[::9]]
    found = [INPUTS[name](query, templates) for query in queries]
    return {key: round(float(np.mean([np.mean(each[key]) for each in found])), 4) for key in found[0]}


def record_of(name: str) -> dict[str, Any]:
    return (
        shipped()[0]["fitted_on"]
        if name == "calibrations"
        else json.loads(str(fitted.weights(name)["record"]))
    )
