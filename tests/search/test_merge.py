from dataclasses import replace

import numpy as np

import ccframe


def test_each_template_comes_once_where_its_best_score_puts_it(toy_search_many, example_library):
    target = example_library["1lfmA"]
    predictions = [
        replace(target.take(np.arange(size)), id=f"T1_{size}", sequence=None) for size in (40, 70, 100)
    ]
    lists = toy_search_many(predictions, top=6)
    expected = {}
    for hit in sorted((hit for hits in lists for hit in hits), key=lambda hit: -hit.rc):
        expected.setdefault(hit.template, (hit.template, hit.rc, hit.query, hit.alignment))

    merged = ccframe.merge_hits(lists)
    assert 6 < len(merged) < 18
    assert [(hit.template, hit.rc, hit.prediction, hit.alignment) for hit in merged] == list(
        expected.values()
    )
    assert merged.values("rank") == list(range(1, len(merged) + 1))
    assert (merged.query.id, set(merged.values("query")), len(merged.query)) == ("T1", {"T1"}, 100)
    assert ccframe.merge_hits(lists, 4).values("template") == merged.values("template")[:4]


def test_predictions_without_hits(toy_search, example_library):
    some, none = (toy_search(example_library["1lfmA"], evalue=cut) for cut in (None, 0))
    assert ccframe.merge_hits([none, some]).values("template") == some.values("template")
    assert len(ccframe.merge_hits([none, none])) == 0
