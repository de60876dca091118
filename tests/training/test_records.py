import pytest

from ccframe import fitted
from ccframe.training import records


def test_every_fitted_file_has_a_step():
    files = [path.stem for pattern in ("*.npz", "*.json") for path in fitted.FOLDER.glob(pattern)]
    assert sorted(files) == sorted(records.INPUTS)


@pytest.mark.parametrize("name", records.INPUTS)
def test_no_fitted_file_is_stale(name):
    """If this fails, what the file was fitted on has changed. Fit it and the later ones anew."""
    record = records.record_of(name)
    assert records.mean_inputs(name) == pytest.approx(record["inputs"], rel=5e-3, abs=2e-3)
    for count in ("domains", "domains_set_aside", "predicted_maps"):
        assert record[count] == records.record_of("descriptors")[count]


def test_a_change_to_the_inputs_makes_a_file_stale(monkeypatch):
    monkeypatch.setattr("ccframe.aligners.striped.STEP", 0.24)
    assert records.mean_inputs("evidence") != pytest.approx(
        records.record_of("evidence")["inputs"], rel=5e-3, abs=2e-3
    )
