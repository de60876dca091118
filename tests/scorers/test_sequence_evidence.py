from dataclasses import replace

import numpy as np
import pyhmmer
import pytest

import ccframe
from ccframe import Alignments, Map, MapSet, examples
from ccframe.plugin import Batch, Templates
from ccframe.plugin.homology import homologues
from ccframe.scorers.sequence_evidence import with_sequence_evidence


@pytest.fixture(scope="module")
def proteins():
    return {each.id: each for each in ccframe.load_all(examples.STRUCTURES)}


def map_of(sequence, id="query"):
    return Map(id, "probabilities", scores=np.zeros((len(sequence),) * 2), sequence=sequence, predictor="toy")


def scores_of(query, templates, indices=None, before=-20.0):
    indices = np.arange(len(templates)) if indices is None else np.array(indices)
    batch = Batch(query, query.scores, Templates(MapSet.of(templates)), indices, Alignments.of([]))
    return with_sequence_evidence(batch, np.full(len(indices), before))


def test_homologues_have_phmmers_evalues(proteins):
    amino = pyhmmer.easel.Alphabet.amino()
    digital = {
        id: pyhmmer.easel.TextSequence(name=id, sequence=each.sequence).digitize(amino)
        for id, each in proteins.items()
    }
    [hits] = pyhmmer.phmmer([digital["1emdA1"]], list(digital.values()), cpus=1, E=1e-3)
    templates = Templates(MapSet.of(proteins.values()))
    indices, pvalues = homologues(proteins["1emdA1"].sequence, templates)
    assert len(hits) >= 4
    assert [templates[index].id for index in indices[: len(hits)]] == [hit.name for hit in hits]
    np.testing.assert_allclose(pvalues[: len(hits)] * len(proteins), [hit.evalue for hit in hits], rtol=1e-6)


def test_a_homologue_is_lifted_whatever_the_map_says_and_the_rest_are_not(proteins):
    scores = scores_of(map_of(proteins["1a0jA"].sequence), list(proteins.values()))
    lifted = {id for id, score in zip(proteins, scores, strict=True) if score > 8}
    assert lifted == {"1a0jA", "1cghA", "1eq9A", "1gvkB", "1hylA"}
    assert np.sum(scores == -20) == len(proteins) - 5


def test_the_batch_and_the_library_do_not_matter(proteins):
    query, templates = map_of(proteins["1a0jA"].sequence), list(proteins.values())
    index = list(proteins).index("1hylA")
    together = scores_of(query, templates)[index]
    assert together == scores_of(query, templates, [index])[0] == scores_of(query, [templates[index]])[0]


def test_the_letters_of_a_map_are_not_read(proteins):
    query = replace(map_of(proteins["1a0jA"].sequence), predictor="")
    assert (scores_of(query, list(proteins.values())) == -20).all()


def test_a_template_without_letters_gains_nothing(proteins):
    query = map_of(proteins["1a0jA"].sequence)
    assert scores_of(query, [replace(proteins["1a0jA"], sequence=None)]) == [-20]


def test_a_shared_tag_is_no_evidence(proteins):
    tag = "MGSSHHHHHHSSGLVPRGSHM"
    query, template = (map_of(tag + proteins[id].sequence) for id in ("1a0jA", "1emdA1"))
    assert homologues(query.sequence, Templates(MapSet.of([template]))).pvalues[0] < 1e-7
    assert scores_of(query, [template]) == [-20]


def test_a_shared_period_is_no_evidence():
    query, template = map_of("LEALEGK" * 18), map_of("IEALEKK" * 18)
    assert homologues(query.sequence, Templates(MapSet.of([template]))).pvalues[0] < 1e-7
    assert scores_of(query, [template]) == [-20]
