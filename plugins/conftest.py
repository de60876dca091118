from tests.conftest import own_predictions, shared_data  # noqa: F401
