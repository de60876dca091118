import re
from pathlib import Path

import ccframe_example
import numpy as np
import pytest

import ccframe
from ccframe import MapSet, examples
from ccframe.plugin.conformance import check_plugin

SAMPLE = Path(__file__).with_name("hairpin.json")


def test_conforms():
    check_plugin(ccframe_example, samples=[SAMPLE])


def test_the_format_is_recognised_by_content():
    protein = ccframe.load(SAMPLE)
    assert (protein.id, len(protein), protein.scores[0, 15], protein.scores.sum()) == ("hairpin", 16, 1, 10)


@pytest.mark.parametrize("pair", ["[0, 2]", "[1, 4]", "[1]", "[1, 2, 3]", '["a", 2]', "[1.5, 2]"])
def test_a_bad_pair_is_an_input_error(tmp_path, pair):
    (tmp_path / "bad.json").write_text(f'{{"example_contacts": [{pair}], "sequence": "MKV"}}')
    with pytest.raises(ccframe.InputError, match=r"bad\.json"):
        ccframe.load(tmp_path / "bad.json")


def test_all_hooks_in_one_search():
    library = MapSet.of(
        ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz") for name in ("1lcdA", "2sdfA", "1ard")
    )
    query = library[1].take(np.arange(5, len(library[1])))
    plugins = {"prefilter": "lengths", "aligner": "gapless", "scorer": "jaccard", "stats": ["zscore"]}
    hits = ccframe.search(query, library, split=False, **plugins)
    assert (hits[0].template, hits.info.shortlist) == ("2sdfA", "lengths")
    assert {k - i for i, k in hits[0].alignment} == {5}
    assert hits[0].jaccard == pytest.approx(query.to_dense().sum() / library[1].to_dense().sum())
    assert hits[0].rc_zscore > 1

    narrow = ccframe.compare(query, library[1], aligner="gapless", options={"max_shift": 0})
    assert {k - i for i, k in narrow.alignment} == {0}
    assert not {"jaccard", "rc_zscore"} & set(ccframe.search(query, library).columns)


def test_the_tutorial_quotes_the_code_as_it_is():
    page = (Path(__file__).parents[3] / "docs" / "plugins.md").read_text()
    quoted = re.findall(r"```python\n((?:class|@hookimpl).*?)```", page, re.DOTALL)
    assert len(quoted) == 3
    assert all(code in Path(ccframe_example.__file__).read_text() for code in quoted)
