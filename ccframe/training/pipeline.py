"""From a random start to every fitted file, each step building on those before it."""

from __future__ import annotations

import json
import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed

from ccframe import fitted
from ccframe.aligners import Descriptors
from ccframe.aligners.windows import DIMENSIONS, UNIT
from ccframe.analysis.calibrate import fit_calibrations
from ccframe.model import Map, MapSet
from ccframe.plugin import Settings
from ccframe.scorers.fold_score import RISING
from ccframe.stats import evalue
from ccframe.training import (
    alterations,
    descriptors,
    index,
    interfaces,
    judges,
    records,
    splitter,
    substitutions,
    views,
)
from ccframe.training.corpus import Corpus
from ccframe.training.descriptors import Pupil
from ccframe.training.imitations import imitation
from ccframe.training.judges import Example, Recipe
from ccframe.training.splitter_chains import Chains
from ccframe.training.trials import Bench

# For each scan: queries, what the stages before it leave, and how it is fitted.
SCANS = {
    "scan_of_blocks": (1500, (1200,), Recipe(hidden=8, epochs=10, tolerated=100)),
    "scan_of_residues": (3000, (1500, 400), Recipe(hidden=16, epochs=12, tolerated=20)),
}
ALIGNED = 24_000, (1500, 500, 350)  # likewise, for the evidence and the context
EVIDENCE = Recipe(hidden=96, epochs=20, calibration=(0.2, 0.1), closeness=0.1, decay=0.3, rising=RISING)
CONTEXT = Recipe(hidden=8, epochs=10, calibration=(0.2,))
CALIBRATION_QUERIES = 1000  # structures, and as many predicted maps

Arrays = dict[str, np.ndarray]

_log = logging.getLogger("ccframe.training")


class Pipeline:
    """`work` keeps each finished step, and checkpoints of the longest. `effort` scales every step.

    `chains` is the folder of the splitter's `Chains`.
    """

    def __init__(
        self, corpus: Corpus, work: Path, effort: float = 1, threads: int = 1, chains: Path | None = None
    ) -> None:
        self.corpus, self.work, self.effort, self.threads = corpus, work, effort, threads
        self.chains = chains

    def run(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        for name in records.INPUTS:
            self.step(name)

    def step(self, name: str) -> None:
        """Fit a file unless that is done, and put it in its place for the later steps to use."""
        path = self.work / f"{name}.{'json' if name == 'calibrations' else 'npz'}"
        if not path.exists():
            _log.info("fitting %s", name)
            draft, record = path.with_stem("draft"), self._record(name)
            if name == "calibrations":
                found = [each | {"fitted_on": each["fitted_on"] | record} for each in self.calibrations()]
                draft.write_text("[\n" + ",\n".join(map(json.dumps, found)) + "\n]\n")
            else:
                arrays = self.scan(name) if name in SCANS else getattr(self, name)()
                np.savez_compressed(draft, record=json.dumps(record), **arrays)
            draft.replace(path)
        shutil.copy(path, fitted.FOLDER)
        forget_loaded_files()

    def splitter(self) -> Arrays:
        return splitter.fit(Chains(self.corpus, self.chains), self.work / "splitter.checkpoint", self.effort)

    def interfaces(self) -> Arrays:
        return interfaces.fit(self.corpus.structures, self._scaled(interfaces.QUERIES))

    def descriptors(self) -> Arrays:
        return _arrays(self.pupil.descriptors)

    def index(self) -> Arrays:
        net = index.fit(self.corpus, self.views, self.pupil, self._scaled(index.STEPS))
        del self.views  # gigabytes that no later step reads
        return _arrays(net)

    def superfamilies(self) -> Arrays:
        """Their centres in the index, as whole numbers, by dimension."""
        taught, wholes = np.flatnonzero(~self.corpus.aside), Descriptors().vectors
        _, which, sizes = np.unique(
            self.corpus.superfamilies[taught], return_inverse=True, return_counts=True
        )
        sums = np.zeros((len(sizes), DIMENSIONS))
        np.add.at(sums, which, wholes(self.bench.templates, taught, Settings()))
        centres = (UNIT * sums.T / np.linalg.norm(sums, axis=1)).round()
        return {"centres": np.ascontiguousarray(centres, np.float32), "sizes": sizes.astype(np.float32)}

    def scan(self, name: str) -> Arrays:
        count, sizes, recipe = SCANS[name]
        return judges.fit(self._examples(self.bench.scan_example, count, sizes), recipe)

    def substitutions(self) -> Arrays:
        count = self._scaled(substitutions.QUERIES)
        return substitutions.fit(self.corpus, self.bench.templates, count, np.random.default_rng(0))

    def evidence(self) -> Arrays:
        return judges.fit(self.aligned, EVIDENCE)

    def context(self) -> Arrays:
        unseen = (each for each in self.aligned if not each.inputs["query_was_fitted"].any())
        return judges.fit(list(map(self.bench.context_example, unseen)), CONTEXT)

    def _examples(self, example: Callable[..., Example], count: int, sizes: Sequence[int]) -> list[Example]:
        trials = self.bench.trials(self._scaled(count), np.random.default_rng(len(sizes)))
        return Parallel(self.threads, prefer="threads")(delayed(example)(trial, sizes) for trial in trials)

    def calibrations(self) -> list[dict[str, Any]]:
        corpus = self.corpus
        folds = dict(zip(corpus.ids, corpus.groups.tolist(), strict=True))
        found = fit_calibrations(
            self.unseen_queries(), MapSet.of(corpus.structures), folds, threads=self.threads
        )
        # The sensitive mode finds the same unrelated templates first, as the benchmarks confirm.
        return [asdict(replace(each, mode="sensitive")) for each in found]

    def unseen_queries(self) -> list[tuple[Map, str]]:
        """With their folds. They are of the superfamilies set aside, which fare as a user's protein does."""
        corpus, random, count = self.corpus, np.random.default_rng(4), self._scaled(CALIBRATION_QUERIES, 60)
        chances, queries = corpus.thinning * corpus.aside, []
        for number in random.choice(len(corpus), count + count // 4, p=chances / chances.sum()):
            whole = alterations.Altered.whole(alterations.shaken(corpus.structures[number], random))
            query = alterations.anyhow(whole, random).map if random.random() < 0.2 else whole.map
            queries.append((query, corpus.groups[number]))
        real = [each for each in corpus.predictions if each.domain is None or corpus.aside[each.domain]]
        real = [real[number] for number in random.permutation(len(real))[: count - count // 4]]
        imitated = [
            (imitation(query, random), fold) for query, fold in queries[len(real) - count - count // 4 :]
        ]
        return [*queries[:count], *imitated, *((each.map, each.group) for each in real)]

    @cached_property
    def views(self) -> dict[int, views.Views]:
        return views.gather(self.corpus, np.random.default_rng(0))

    @cached_property
    def pupil(self) -> Pupil:
        """From its checkpoint, as far as that goes."""
        steps = self._scaled(descriptors.STEPS)
        return descriptors.fit(self.corpus, self.views, self.work / "descriptors.checkpoint", steps)

    @cached_property
    def aligned(self) -> list[Example]:
        return self._examples(self.bench.evidence_example, *ALIGNED)

    @cached_property
    def bench(self) -> Bench:
        return Bench(self.corpus, np.random.default_rng(0))

    def _scaled(self, count: int, least: int = 30) -> int:
        return max(round(count * self.effort), least)

    def _record(self, name: str) -> dict[str, Any]:
        return self.corpus.describe() | {"effort": self.effort, "inputs": records.mean_inputs(name)}


def forget_loaded_files() -> None:
    for loaded in (fitted.weights, fitted.digest, evalue.shipped):
        loaded.cache_clear()


def _arrays(net: torch.nn.Module) -> Arrays:
    return {name: value.numpy() for name, value in net.state_dict().items()}
