"""Plugins simple enough that the tests can work out what a search with them must give."""

import os
import time
from collections import Counter
from types import SimpleNamespace

import numpy as np

import ccframe.loaders
from ccframe import Alignment, Alignments, Map
from ccframe.plugin import (
    Aligner,
    Candidates,
    Option,
    PairAligner,
    Prefilter,
    Registry,
    Scorer,
    Statistics,
    default_registry,
    hookimpl,
)

calls = Counter()  # templates, by what was done to them in this process


def diagonal(m, n, skip=0):
    """Residue i with residue i, but for a gap of `skip` in the template after five."""
    i = np.arange(min(m, n - skip))
    return np.column_stack([i, i + skip * (i >= 5)])


class Diagonal(Aligner):
    """Its score is minus the difference in length, and its shortlist keeps the likest in length."""

    name = "diagonal"
    options = (Option("skip", 2, minimum=0),)
    batch_size = 4

    def align(self, query, templates, indices, settings):
        calls["aligned"] += len(indices)
        return Alignments.of(
            Alignment(
                diagonal(len(query), n, settings.options["skip"]), -abs(len(query) - n), tie_break=n % 2
            )
            for n in templates.maps.lengths[indices].tolist()
        )

    def stages(self, library_size, settings):
        return [12, 4] if settings.mode == "fast" else [20, 8]

    def screen(self, query, templates, indices, stage, settings):
        lengths = templates.maps.lengths[indices]
        assert (np.diff(lengths) >= 0).all()
        calls[f"stage {stage}"] += len(indices)
        return -abs(lengths - len(query))


class Default(Aligner):
    """`Diagonal` without a shortlist of its own."""

    name = "annealed"
    options, batch_size, align = Diagonal.options, Diagonal.batch_size, Diagonal.align


class Lengths(Prefilter):
    name = "lengths"
    stages, screen = Diagonal.stages, Diagonal.screen


class Indexed(Lengths):
    """The same with its first stage as an index."""

    name = "indexed"

    def candidates(self, query, templates, count, excluded, settings):
        indices = np.delete(np.arange(len(templates)), excluded)
        scores = -abs(templates.maps.lengths[indices] - len(query))
        kept = scores >= np.sort(scores)[::-1][:count][-1]
        return Candidates(indices[kept], scores[kept])


class Rigid(PairAligner):
    """Needs coordinates and holds the GIL. Its column `pid` tells which process it ran in."""

    name = "rigid"
    needs = "coordinates"
    holds_gil = True
    batch_size = 3
    options = (Option("fail_on", ""), Option("crash_on", ""), Option("pause", 0.0), Option("tell_pid", False))

    def align_pair(self, query, template, settings):
        options = settings.options
        time.sleep(options["pause"])
        if template.id == options["fail_on"]:
            raise RuntimeError("no luck")
        if query.id == options["crash_on"]:
            os._exit(1)
        pairs = diagonal(len(query), len(template))
        score = -float(np.abs(query.ca[: len(pairs)] - template.ca[: len(pairs)]).mean())
        return Alignment(pairs, score, columns={"pid": os.getpid() * options["tell_pid"]})


class Shortness(Scorer):
    name = "shortness"
    higher_is_better = False

    def objection(self, query, templates, settings):
        return "it is not made for binary maps" if settings.representation == "binary" else None

    def score(self, batch, settings):
        return batch.templates.maps.lengths[batch.indices]


class Chance(Statistics):
    name = "evalue"
    columns = ("evalue",)

    def objection(self, query, templates, settings):
        if settings.representation == "distance":
            return "it is not calibrated for distances"
        return "it is not calibrated for weights" if query.kind == "weights" else None

    def per_pair(self, batch, scores, settings):
        return {"chance": np.exp(-10 * scores["rc"])}

    def per_query(self, scores, library_size, settings):
        return {"evalue": scores["chance"] * library_size}


class Costly(Statistics):
    name = "costly"
    columns = ("name_length", "Parity")
    reported_only = True

    def per_pair(self, batch, scores, settings):
        calls["described"] += len(batch)
        ids = [batch.templates.maps.ids[index] for index in batch.indices]
        return {
            "name_length": list(map(len, ids)),
            "Parity": ["odd" if len(id) % 2 else "even" for id in ids],
        }


def plugin(aligners=(), scorers=(), statistics=(), prefilters=()):
    def hook(members):
        return hookimpl(lambda register: [register(member) for member in members] and None)

    return SimpleNamespace(
        register_prefilters=hook(prefilters),
        register_aligners=hook(aligners),
        register_scorers=hook(scorers),
        register_statistics=hook(statistics),
    )


def registry(*aligners, scorers=(), statistics=(), prefilters=()):
    """The toys in place of the default aligner and E-value, with the real loaders, r_c and P-values."""
    real, toys = default_registry(), Registry()
    toys.add(ccframe.loaders, "loaders")
    scorers = [real.scorers["rc"], real.scorers["aligner_score"], Shortness(), *scorers]
    statistics = [real.statistics["pvalue"], Chance(), Costly(), *statistics]
    toys.add(
        plugin([Default(), Rigid(), *aligners], scorers, statistics, [Lengths(), Indexed(), *prefilters]),
        "toys",
    )
    return toys


def without_contacts(id="bare"):
    return Map(id, "probabilities", scores=np.zeros((30, 30)))


def assert_same(first, second):
    """To the last bit."""
    assert list(first.columns) == list(second.columns)
    for name, column in first.columns.items():
        assert column.dtype == second.columns[name].dtype, name
        assert first.values(name) == second.values(name), name
    np.testing.assert_equal(vars(first.alignments), vars(second.alignments))
    for name in ("notes", "aligned", "library_size", "scorer", "representation"):
        assert first.info[name] == second.info[name], name
    for one, other in zip(first.domains, second.domains, strict=True):
        assert (one.verdict, one.range) == (other.verdict, other.range)
        np.testing.assert_equal((one.positions, one.scores), (other.positions, other.scores))
        assert list(one.leaders.alignments) == list(other.leaders.alignments)


@hookimpl
def register_aligners(register):
    """For the tests that install this module as a plugin of the real command."""
    register(Diagonal())
    register(Rigid())
