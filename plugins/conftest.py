from tests.conftest import shared_data  # noqa: F401
