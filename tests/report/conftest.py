import pytest

import ccframe
from ccframe import examples


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "demo.h5"
    return ccframe.build_library(examples.STRUCTURES, path, labels=examples.LABELS, threads=1)


@pytest.fixture(scope="session")
def predicted_hits(library):
    return ccframe.search(examples.QUERY, library, top=8, split=False)


@pytest.fixture(scope="session")
def structure_hits(library):
    """Trypsins have insertion codes and gaps in their numbering."""
    return ccframe.search(library["1a0jA"], library, top=8, split=False)
