from dataclasses import replace

import numpy as np

import ccframe
from ccframe import MapSet
from tests.benchmarks.chains import assemble


def test_each_copy_inside_a_long_template_is_a_hit_with_its_range(example_library):
    domain, other = example_library["1lfmA"], example_library["1znf"]
    maps = [replace(m, ca=m.ca + 200 * n, cb=m.cb + 200 * n) for n, m in enumerate([domain, other, domain])]
    chain = replace(assemble(maps).map, id="chain")
    hits = ccframe.search(domain, MapSet.of([chain, other, example_library["1a0jA"]]), evalue=0.01)
    assert hits.values("template") == ["chain", "chain"]
    expected = [(start, start + len(domain) - 1) for start in (0, len(domain) + len(other))]
    np.testing.assert_allclose(sorted((hit.tstart, hit.tend) for hit in hits), expected, atol=3)
    assert [hit.rmsd < 1 and hit.tlen == len(chain) for hit in hits] == [True, True]
