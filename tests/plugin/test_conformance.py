"""The checks pass a sound plugin, and name each fault put into it."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from ccframe import Alignment, Alignments, InputError, Map, PluginError
from ccframe.plugin import (
    Loader,
    Option,
    PairAligner,
    Predictor,
    Prefilter,
    Scorer,
    Statistics,
    default_registry,
)
from ccframe.plugin.conformance import (
    check_aligner,
    check_loader,
    check_plugin,
    check_predictor,
    check_prefilter,
    check_scorer,
    check_statistics,
)


class Diagonal(PairAligner):
    name = "diagonal"

    def align_pair(self, query, template, settings):
        size = min(len(query), len(template))
        shared = (query.to_dense()[:size, :size] * template.to_dense()[:size, :size]).sum()
        return Alignment(np.arange(size)[:, None].repeat(2, axis=1), shared)


class Lengths(Prefilter):
    name = "lengths"

    def stages(self, library_size, settings):
        return [100, 10]

    def candidates(self, query, templates, count, excluded, settings):
        indices = np.delete(np.arange(len(templates)), excluded)
        return indices, self.screen(query, templates, indices, 0, settings)

    def screen(self, query, templates, indices, stage, settings):
        return -abs(templates.maps.lengths[indices] - len(query))


class Own(Scorer):
    name = "own"

    def score(self, batch, settings):
        return batch.alignments.scores


class Doubled(Statistics):
    name = "doubled"
    columns = ("doubled",)

    def per_pair(self, batch, scores, settings):
        return {"doubled": 2 * scores["rc"]}


class Numbers(Loader):
    name = "numbers"

    def recognise(self, source):
        return 100 * source.data.startswith(b"NUMBERS")

    def read(self, source, options):
        return [Map(source.id, "weights", scores=np.array(source.text.split()[1:], float).reshape(2, 2))]

    def load(self, source, options):
        try:
            return self.read(source, options)
        except ValueError as error:
            raise InputError(source.name) from error


@pytest.fixture
def samples(tmp_path):
    (tmp_path / "sample").write_text("NUMBERS 0 1 1 0")
    return [tmp_path / "sample"]


def changed(member, **attributes):
    vars(member).update(attributes)
    return member


def test_sound_plugins_pass(samples):
    assert check_aligner(Diagonal()) is check_scorer(Own()) is check_statistics(Doubled()) is None
    assert check_loader(Numbers(), samples) is check_prefilter(Lengths()) is None


@pytest.mark.parametrize(
    ("check", "family", "name"),
    [
        (check_aligner, "aligners", "annealed"),
        (check_prefilter, "prefilters", "descriptors"),
        (check_scorer, "scorers", "rc"),
        (check_statistics, "statistics", "pvalue"),
    ],
)
def test_built_ins_pass(check, family, name):
    assert check(default_registry().families[family][name]) is None


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        ({"name": "two words"}, "one word"),
        ({"needs": "atoms"}, "needs must be"),
        ({"options": [Option("a", 0, minimum=1)]}, "at least 1"),
        ({"align": lambda *_: []}, "must return Alignments"),
        ({"align": lambda *_: Alignments.of([])}, "one alignment for each index"),
        ({"align_pair": lambda *_: Alignment([(0, 5)])}, "out of range"),
        ({"align_pair": lambda *_: Alignment([(0, 0), (0, 0)])}, "not increasing"),
        ({"align_pair": lambda *_: Alignment([], np.inf)}, "not finite"),
        ({"align_pair": lambda *_: Alignment([], np.random.random())}, "depends on"),
        ({"align_pair": lambda q, t, s: Alignment([], -Diagonal().align_pair(q, t, s).score)}, "unrelated"),
        ({"align_pair": lambda q, t, s: Alignment([], t.ca[5, 0])}, "failed on template one_residue"),
        ({"lock": threading.Lock()}, "pickle"),
    ],
)
def test_faults_of_aligners(attributes, fault):
    with pytest.raises(PluginError, match=f"^aligner .*{fault}"):
        check_aligner(changed(Diagonal(), **attributes))


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        ({"higher_is_better": False}, "unrelated"),
        ({"score": lambda batch, _: 1.0}, "one result for each"),
        ({"score": lambda batch, _: np.where(batch.alignments.sizes, 1, np.nan)}, "not finite"),
        ({"score": lambda batch, _: batch.alignments.scores - batch.alignments.scores.mean()}, "depends on"),
    ],
)
def test_faults_of_scorers(attributes, fault):
    with pytest.raises(PluginError, match=f"^scorer own: .*{fault}"):
        check_scorer(changed(Own(), **attributes))


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        ({"candidates": lambda *_: ([0, 1, 2], [3, 2, 1])}, "an excluded template"),
        ({"candidates": lambda *_: ([1, 1], [2, 1])}, "not distinct"),
        ({"screen": lambda query, templates, indices, *_: indices - indices.mean()}, "depends on"),
    ],
)
def test_faults_of_prefilters(attributes, fault):
    with pytest.raises(PluginError, match=f"^prefilter lengths: .*{fault}"):
        check_prefilter(changed(Lengths(), **attributes))


@pytest.mark.parametrize("side", ["query", "template"])
def test_reading_the_atoms_of_a_predicted_map_is_named_as_the_mistake(side):
    def score(batch, settings):
        maps = [batch.query if side == "query" else batch.templates[index] for index in batch.indices]
        return batch.alignments.scores + [0 * len(each.ca) for each in maps]

    with pytest.raises(PluginError, match=f"a {side} is a predicted map, whose `.ca` and `.cb` are None"):
        check_scorer(changed(Own(), score=score))


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        ({"columns": ["other"]}, "does not return it"),
        ({"per_query": lambda *_: {"doubled": np.zeros(1)}}, "one value a template"),
        ({"per_pair": lambda _, scores, __: {"doubled": scores["rc"].cumsum()}}, "depends on"),
    ],
)
def test_faults_of_statistics(attributes, fault):
    with pytest.raises(PluginError, match=fault):
        check_statistics(changed(Doubled(), **attributes))


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        ({"recognise": lambda _: 1}, "claims a file"),
        ({"recognise": lambda _: 0}, "recognises none"),
        ({"load": lambda *_: []}, "list of Maps"),
        ({"load": lambda *_: [Map("x", "weights", scores=np.tri(2))]}, "not symmetric"),
        ({"load": Numbers().read}, "raises ValueError, not InputError"),
    ],
)
def test_faults_of_loaders(samples, attributes, fault):
    with pytest.raises(PluginError, match=fault):
        check_loader(changed(Numbers(), **attributes), samples)


def test_a_forgotten_hookimpl_is_noticed():
    with pytest.raises(PluginError, match="registers nothing"):
        check_plugin(SimpleNamespace(register_aligners=lambda register: register(Diagonal())))


class Flat(Predictor):
    name = "flat"

    def __init__(self, matrix):
        self.models, self.matrix = dict.fromkeys(("fast", "default", "sensitive"), "only"), matrix

    def predict(self, sequences, model, threads):
        return [self.matrix(np.ones((len(each),) * 2), len(sequences)) for each in sequences]


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        (lambda ones, batch: ones[1:], "a row for each letter"),
        (lambda ones, batch: 2 * ones, "not probabilities"),
        (lambda ones, batch: np.triu(ones), "not symmetric"),
        (lambda ones, batch: ones / batch, "depends on its batch"),
    ],
)
def test_a_faulty_predictor(matrix, fault):
    check_predictor(Flat(lambda ones, batch: ones / 2))
    with pytest.raises(PluginError, match=fault):
        check_predictor(Flat(matrix))
