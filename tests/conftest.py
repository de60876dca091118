import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.search.fixtures import example_library, toy_search, toy_search_many  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_predictions(monkeypatch, tmp_path_factory):
    """No test sees the predictions that the user or another test has cached."""
    folder = tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex
    monkeypatch.setattr("ccframe.inputs.prediction_cache.cache_folder", lambda: folder)
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """Other people's real files, which lie beside the checkout or nowhere."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_heeded():
    """A shell starts background jobs with SIGINT ignored, which the tests would inherit and hand on."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
