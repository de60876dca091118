from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import ccframe
from ccframe import Alignment, Alignments, InputError
from ccframe.model import superposition_kernels as kernels
from ccframe.model.alignment import offsets_of
from ccframe.model.superposition import Superpositions, superpose, tm_score
from tests.analysis.test_annotation import write_model

MEASURES = ("rmsd", "qtmscore", "ttmscore", "alntmscore", "lddt")


def plain_lddt(query, template, pairs):
    i, k = pairs[np.isfinite(query[pairs[:, 0], 0] + template[pairs[:, 1], 0])].T
    here = cdist(query[i], query)
    is_near, misses = (here < 15) & (here > 0), np.full(here.shape, np.inf)
    misses[:, i] = abs(here[:, i] - cdist(template[k], template[k]))
    kept = np.mean([misses < limit for limit in (0.5, 1, 2, 4)], axis=0)
    return np.mean((kept * is_near).sum(axis=1) / is_near.sum(axis=1))


@pytest.fixture(scope="module")
def cases(example_library):
    """A query, and copies of it that are shaken, hinged, masked, moved and partly aligned."""
    query, random, templates, alignments = (
        example_library["1emdA1"].ca.astype(float),
        np.random.default_rng(0),
        [],
        [],
    )
    for noise in (0.1, 0.5, 1, 3, 8):
        template = query + random.normal(0, noise, query.shape)
        template[90:] = Rotation.from_rotvec(random.normal(0, 0.3, 3)).apply(template[90:])
        template = Rotation.random(random_state=random).apply(template)[:-5] + 100
        template[random.random(len(template)) < 0.05] = np.nan
        kept = np.flatnonzero(random.random(130) < 0.8) + 7
        templates.append(template)
        alignments.append(Alignment(np.column_stack([kept, kept])))
    query[40:44] = np.nan
    return query, templates, alignments


def batch_of(query, templates, alignments):
    starts = offsets_of(list(map(len, templates)))
    return Superpositions(query, np.concatenate(templates), starts, Alignments.of(alignments))


def test_measures_agree_with_plain_versions(cases):
    query, batch = cases[0], batch_of(*cases)
    for row, (template, alignment) in enumerate(zip(*cases[1:], strict=True)):
        assert batch.lddt[row] == pytest.approx(plain_lddt(query, template, alignment.pairs), abs=1e-4)
        i = alignment.pairs[np.isfinite((query[:-5] + template)[alignment.pairs[:, 0], 0]), 0]
        x, y = query[i] - query[i].mean(axis=0), template[i] - template[i].mean(axis=0)
        assert batch.rmsd[row] == pytest.approx(Rotation.align_vectors(x, y)[1] / len(i) ** 0.5, abs=1e-4)
        span = slice(alignment.pairs[0, 0], alignment.pairs[-1, 0] + 1)
        shorter = min(np.isfinite(each[span, 0]).sum() for each in (query, template))
        assert batch.alntmscore[row] == tm_score(query, template, alignment, shorter) > batch.qtmscore[row]


def test_the_motion_gives_the_tm_score_and_no_nearby_one_gives_more(cases):
    query, template, alignment = cases[0], cases[1][2], cases[2][2]
    fit, length, i = superpose(query, template, alignment), len(query) - 4, alignment.pairs[:, 0]

    def loss(step):
        moved = Rotation.from_rotvec(step[:3]).apply(fit.apply(template[i])) + step[3:]
        distances = np.linalg.norm(moved - query[i], axis=1) / (1.24 * np.cbrt(length - 15) - 1.8)
        return -np.nansum(1 / (1 + distances**2)) / length

    assert -loss(np.zeros(6)) == pytest.approx(fit.qtmscore, abs=1e-5)
    assert -minimize(loss, np.zeros(6)).fun == pytest.approx(fit.qtmscore, abs=1e-4)


def test_a_measure_does_not_depend_on_the_batch(cases):
    query, templates, alignments = cases
    short = [Alignment([]), Alignment([(0, 0), (1, 1)])]
    whole, other = (
        batch_of(*cases),
        batch_of(query, [*templates[:2], *templates[::-1]], short + alignments[::-1]),
    )
    for name in MEASURES:
        np.testing.assert_array_equal(getattr(other, name), [np.nan, np.nan, *getattr(whole, name)[::-1]])


@pytest.mark.parametrize("shape", ["helix", "line", "point"])
@pytest.mark.parametrize("angle", [0, 2, np.pi])
def test_degenerate_shapes_fit_their_copies(shape, angle):
    turns = np.arange(150)
    ca = np.c_[2.3 * np.cos(turns * 1.745), 2.3 * np.sin(turns * 1.745), 1.5 * turns]
    ca *= {"helix": (1, 1, 1), "line": (0, 0, 1), "point": (0, 0, 0)}[shape]
    fit = superpose(ca, Rotation.from_rotvec(np.array([0.6, 0, 0.8]) * angle).apply(ca), np.c_[turns, turns])
    assert fit.rmsd < 0.01 and fit.qtmscore > 0.9999


def test_columns_are_those_of_each_pair_alone(example_library, tmp_path, monkeypatch):
    """Over several blocks, domains and libraries, with a template that has no coordinates."""
    monkeypatch.setattr("ccframe.model.superposed._ROWS", 16)
    maps = [ccframe.load(ccframe.examples.QUERY), example_library["1guzA1"]]
    libraries = [example_library, ccframe.build_library(maps, tmp_path / "more.h5", threads=1)]
    db, query = tmp_path / "results.db", write_model(tmp_path / "two.pdb")
    hits = ccframe.search(query, libraries, top=None, threads=1, db=db)
    expected = {name: [] for name in MEASURES}
    for hit in hits:
        domain = np.where(np.isin(np.arange(len(hits.query)), hit.positions)[:, None], hits.query.ca, np.nan)
        pair = hit.template_map.ca is not None and Superpositions.of_pair(
            domain, hit.template_map, hit.alignment
        )
        for name in MEASURES:
            expected[name].append(getattr(pair, name)[0] if pair else np.nan)
    assert len(hits.domains) == 2 and 0 < np.isnan(expected["lddt"]).sum() < len(hits) / 2
    assert [hit.lddt for hit in (domain.best for domain in hits.domains)] == pytest.approx([1, 1], abs=0.01)
    with ccframe.Results(db) as results:
        for each in (
            hits,
            next(results.hits()),
            replace(hits, find_template=lambda hit: hits.find_template(hit)),
        ):
            for name in MEASURES:
                np.testing.assert_array_equal(np.array(each.values(name), float), expected[name])
    assert hits[-1].ttmscore == hits.values("ttmscore")[-1]


def test_no_number_of_pairs_has_more_seeds_than_there_is_room_for():
    terms, sums, moments = np.zeros((3, 1001, 16), np.float32)
    most = max(kernels._seed(terms, size, kernels._SEED_SIZES, sums, moments) for size in range(3, 1000))
    assert 100 < most <= kernels._MOST_SEEDS


def test_what_would_be_read_out_of_bounds_is_refused(cases):
    with pytest.raises(InputError, match="out of the range"):
        batch_of(cases[0], [cases[1][0][:50]], cases[2][:1])
    with pytest.raises(InputError, match="n by 3"):
        superpose(np.zeros((5, 2)), np.zeros((5, 3)), [(0, 0), (1, 1), (2, 2)])
