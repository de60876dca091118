from dataclasses import replace

import numpy as np
import pytest

from ccframe import Map
from ccframe.model.beta_carbons import from_trace
from ccframe.model.reason import Reason, flaw_of


def letters(length, alphabet="ACDEFGHIKLMNPQRSTVWY"):
    return "".join(np.random.default_rng(length).choice(list(alphabet), length))


def structure(id, ca, **fields):
    ca = np.array(ca, np.float32)
    return Map(id, "coordinates", ca=ca, cb=from_trace(ca), **{"sequence": letters(len(ca)), **fields})


def helix(length):
    """Pauling's: 100 degrees and 1.5 Å a residue."""
    turns = np.radians(100) * np.arange(length)
    return np.column_stack([2.3 * np.cos(turns), 2.3 * np.sin(turns), 1.5 * np.arange(length)])


def strand(length):
    return np.column_stack([3.3 * np.arange(length), 1.9 * (np.arange(length) % 2), np.zeros(length)])


def predicted(sequence, along_helix=0.0, noise=0.02):
    scores = np.triu(np.random.default_rng(1).random((len(sequence),) * 2) * noise, 3)
    scores += along_helix * np.eye(len(sequence), k=4)
    return Map("p", "probabilities", scores=scores + scores.T, sequence=sequence, predictor="made")


def whole(protein):
    return flaw_of(protein, np.arange(len(protein)))


@pytest.mark.parametrize(
    ("protein", "reason"),
    [
        (structure("s", helix(30)), Reason.TOO_SHORT),
        (structure("s", helix(90)), Reason.COILED_COIL),
        (structure("s", strand(90)), Reason.DISORDERED),
        (structure("s", strand(90), plddt=np.full(90, 90)), Reason.LOOSE),
        (structure("s", helix(90), plddt=np.full(90, 40)), Reason.DISORDERED),
        (
            structure("s", strand(90), plddt=np.full(90, 40), sequence=letters(90, "QPS")),
            Reason.LOW_COMPLEXITY,
        ),
        (predicted(letters(90)), Reason.FAINT),
        (predicted(letters(90), noise=0.6), Reason.FAINT),
        (predicted(letters(90), along_helix=0.8), Reason.COILED_COIL),
        (predicted(letters(90, "AAASSTEK"), along_helix=0.8), Reason.LOW_COMPLEXITY),
        (predicted("ACDEFGHIKLMNPQR" * 6), Reason.LOW_COMPLEXITY),
    ],
)
def test_what_is_no_domain_has_its_reason(protein, reason):
    assert whole(protein) is reason


def test_real_domains_have_no_flaw_whatever_their_letters(example_library):
    domains = [protein for protein in example_library if len(protein) > 60]
    assert {whole(each) for each in domains} == {None} and len(domains) > 25
    assert whole(replace(domains[0], sequence="G" * len(domains[0]))) is None
    assert whole(replace(domains[0], ca=-domains[0].ca, cb=-domains[0].cb)) is Reason.MIRROR_IMAGE
    contacts = np.nan_to_num(domains[0].distance_matrix() < 8) * (1 - np.eye(len(domains[0])))
    assert whole(Map("sharp", "probabilities", scores=contacts)) is None
