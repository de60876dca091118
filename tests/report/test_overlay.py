from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import ccframe
from ccframe.report import plot_overlay
from ccframe.report.overlay import contacts, overlay
from tests.report.made import permuted_hits


def touching(protein):
    pairs = combinations(range(len(protein)), 2)
    return {(i, j) for i, j in pairs if j - i >= 6 and np.linalg.norm(protein.cb[i] - protein.cb[j]) < 8}


def test_the_layers_agree_with_sets_of_contacts(structure_hits):
    hit = structure_hits[2]
    place = {k: i for i, k in hit.alignment}
    query = touching(hit.query_map)
    template = {(place[k], place[l]) for k, l in touching(hit.template_map) if k in place and l in place}
    layers = {name: set(map(tuple, pairs.tolist())) for name, pairs in overlay(hit).items()}
    assert layers == {
        "shared": query & template,
        "query only": query - template,
        "template only": template - query,
    }


def test_a_circular_permutation_shares_its_contacts_and_shows_its_cut(library):
    hit = permuted_hits(library["1ni7A"], 60)[0]
    cut, layers = hit.alignment.cut, overlay(hit)
    across = {(i, j) for i, j in touching(hit.query_map) if i < cut - 6 and j > cut + 6 and j - i < 100}
    assert across and across <= set(map(tuple, layers["shared"].tolist()))
    labels = [text.get_text() for text in plot_overlay(hit).legends[0].texts]
    assert f"circular cut, before residue {cut + 1}" in labels


def test_a_faint_prediction_still_shows_its_best_pairs():
    scores = np.random.default_rng(0).random((40, 40)) / 10
    assert len(contacts(ccframe.Map("faint", "probabilities", scores=scores + scores.T))) == 40


def test_plots_are_saved_by_their_ending(library, tmp_path):
    hit = ccframe.compare(replace(library["1paa"], id=r"$\nosuch$ <b>"), library["1ard"], stats=())
    plot_overlay(hit, tmp_path / "overlay.png")
    pixels = (imread(tmp_path / "overlay.png")[..., :3] * 255).round()
    assert (pixels == (0xE6, 0x9F, 0x00)).all(axis=2).sum() > 1000
    plot_overlay(hit, tmp_path / "overlay.svg")
    assert ElementTree.parse(tmp_path / "overlay.svg").getroot().tag.endswith("svg")
    with pytest.raises(ccframe.OptionError, match=r"\.png or \.svg"):
        plot_overlay(hit, tmp_path / "overlay.doc")
