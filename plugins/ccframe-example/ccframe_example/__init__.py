"""The smallest real ccframe plugin: a loader, and one of each part of a search."""

import json
from collections.abc import Callable

import numpy as np

from ccframe import Alignment, Map
from ccframe.plugin import (
    Batch,
    Loader,
    LoadOptions,
    Option,
    PairAligner,
    Prefilter,
    Scorer,
    Settings,
    Source,
    Statistics,
    Templates,
    hookimpl,
)
from ccframe.plugin.toolkit import check_length

API_VERSION = 1


class JsonLoader(Loader):
    """Files such as {"example_contacts": [[1, 9], [2, 8]], "sequence": "MKVLAAGIV"}, counted from 1."""

    name = "example-json"

    def recognise(self, source: Source) -> int:
        return 100 if '"example_contacts"' in source.head else 0

    def load(self, source: Source, options: LoadOptions) -> list[Map]:
        try:
            record = json.loads(source.text)
            sequence = record["sequence"].upper()
            check_length(len(sequence), source.name)
            scores = np.zeros((len(sequence), len(sequence)), np.float32)
            for i, j in record["example_contacts"]:
                if min(i, j) < 1:
                    raise IndexError("residues are counted from 1")
                scores[i - 1, j - 1] = scores[j - 1, i - 1] = 1
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise source.error(f"not a sequence with pairs of its residues: {error}") from error
        return [Map(source.id, "probabilities", scores=scores, sequence=sequence, source=source.name)]


class Lengths(Prefilter):
    """Keeps the templates that are nearest to the query in length."""

    name = "lengths"

    def stages(self, library_size: int, settings: Settings) -> list[int]:
        return [500]

    def screen(
        self, query: Map, templates: Templates, indices: np.ndarray, stage: int, settings: Settings
    ) -> np.ndarray:
        return -abs(np.log(templates.maps.lengths[indices] / len(query)))


class Gapless(PairAligner):
    """Slides one map along the other's diagonal. Its score is the weight that they share."""

    name = "gapless"
    options = (Option("max_shift", 50, "how far to slide, either way", minimum=0),)

    def prepare(self, protein: Map, settings: Settings) -> np.ndarray:
        return protein.to_dense(settings.representation)

    def align_pair(self, query: np.ndarray, template: np.ndarray, settings: Settings) -> Alignment:
        def shifted(shift: int) -> Alignment:
            i, k = max(-shift, 0), max(shift, 0)
            size = min(len(query) - i, len(template) - k)
            shared = query[i : i + size, i : i + size] * template[k : k + size, k : k + size]
            return Alignment(np.arange(size)[:, None] + (i, k), score=float(shared.sum()) / 2)

        reach = settings.options["max_shift"]
        shifts = range(-min(reach, len(query) - 1), min(reach, len(template) - 1) + 1)
        return max(map(shifted, shifts), key=lambda alignment: alignment.score)


class Jaccard(Scorer):
    """The weight that both maps have, as a share of the weight that either has."""

    name = "jaccard"

    def score(self, batch: Batch, settings: Settings) -> np.ndarray:
        scores = []
        for template, alignment in batch:
            i, k = alignment.pairs.T
            both = np.minimum(batch.weights[np.ix_(i, i)], template[np.ix_(k, k)]).sum()
            either = batch.weights.sum() + template.sum() - both
            scores.append(both / either if either else 0)
        return np.array(scores, float)


class ZScore(Statistics):
    """How many standard deviations a template's r_c lies above those of the others that were aligned."""

    name = "zscore"
    columns = ("rc_zscore",)

    def per_query(
        self, scores: dict[str, np.ndarray], library_size: int, settings: Settings
    ) -> dict[str, np.ndarray]:
        rc = scores["rc"]
        varied = len(np.unique(rc)) > 1
        return {"rc_zscore": (rc - rc.mean()) / rc.std() if varied else np.full(len(rc), np.nan)}


@hookimpl
def register_loaders(register: Callable[[Loader], None]) -> None:
    register(JsonLoader())


@hookimpl
def register_prefilters(register: Callable[[Prefilter], None]) -> None:
    register(Lengths())


@hookimpl
def register_aligners(register: Callable[[PairAligner], None]) -> None:
    register(Gapless())


@hookimpl
def register_scorers(register: Callable[[Scorer], None]) -> None:
    register(Jaccard())


@hookimpl
def register_statistics(register: Callable[[Statistics], None]) -> None:
    register(ZScore())
