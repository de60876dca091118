"""Whatever is done to a file, it loads as a sound map or raises ccframe's own error, on one line."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccframe import InputError
from tests.loaders.protein import COUPLINGS, PROBABILITIES, distogram, read_all, text_matrix, trace
from tests.loaders.test_matrices import labelled, npy, npz
from tests.loaders.test_pair_lists import COUPLING_LISTS, PROBABILITY_LISTS
from tests.loaders.test_structures import mmcif

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def start(text):
    return "".join(text.splitlines(keepends=True)[:14])


SMALL = distogram(np.linspace(4, 20, 9))[:3, :3]
SAMPLES = {
    "casp": start(PROBABILITY_LISTS["casp"]) + "END\n",
    "rmode 2": "1 9 0.6 0.1 0.2 0.3 0.4 0 0 0 0 0 0\n2 9 0 0 0 0 0 0 0 0 0 0 1\n",
    "bounds": "1 9 4.5 6.1 1\n2 12 0 7.5 1\n",
    "csv": start(PROBABILITY_LISTS["csv, reordered"]),
    "gremlin server": start(PROBABILITY_LISTS["gremlin server"]),
    "evcouplings": start(COUPLING_LISTS["evcouplings"][0]),
    "freecontact": start(COUPLING_LISTS["freecontact"][0]),
    "complex": "i,j,segment_i,segment_j,p\n1,9,A,A,0.9\n2,7,B,B,0.8\n",
    "map_align": "LEN 12\nCON 0 9 1.5\nCON 2 11 0.25\nPRF 1 K H 0.1\n",
    "aleigen": "45\n1 34\n20 39\n",
    "matrix": text_matrix(PROBABILITIES[:5, :5]),
    "labelled matrix": labelled(COUPLINGS[:4, :4] * 3, list("1234")),
    "pdb": "MODEL     1\n" + start(trace()),
    "mmcif": mmcif(start(trace())),
    "json": '{"contact_probs": [[1, 0.5], [0.5, 1]], "token_chain_ids": ["A", "A"], "token_res_ids": [1, 2]}',
    "npy": npy(PROBABILITIES[:4, :4]),
    "npz": npz(dist=SMALL),
    "pickle": pickle.dumps({"distogram": {"logits": SMALL, "bin_edges": np.linspace(4, 20, 9)}}),
}
WORDS = [
    "nan",
    "inf",
    "-1",
    "0",
    "1e999",
    "1e200",
    "2000000000",
    "END",
    "é",
    "٣",
    "1_0",
    *' \t\n\r,;|"#.-[]\0',
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2000),
        st.sampled_from([0, 1, 2, 5, 10_000]),
        st.sampled_from([b"", *(word.encode() for word in WORDS)]) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=4,
)


def check(data):
    try:
        maps = read_all(data)
    except InputError as error:
        assert str(error).startswith("x")
        assert "\n" not in str(error)
        return
    for protein in maps:
        weights = protein.to_dense()
        assert np.isfinite(weights).all()
        assert np.array_equal(weights, weights.T)


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=EDITS)
def test_damaged_files(name, edits):
    data = SAMPLES[name].encode() if isinstance(SAMPLES[name], str) else SAMPLES[name]
    for position, removed, inserted in edits:
        position %= len(data) + 1
        data = data[:position] + inserted + data[position + removed :]
    check(data)


@given(st.text() | st.lists(st.sampled_from([*WORDS, "1", "9", "0.5", "i", "j", "LEN", "CON"])).map(" ".join))
def test_any_text(text):
    check(text.encode(errors="replace"))
