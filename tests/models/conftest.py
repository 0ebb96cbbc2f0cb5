import pytest

from trimetric import Compressor


@pytest.fixture(scope="session", autouse=True)
def default_models_on_disk():
    """Under `"auto"`, a request would go on without a model that is still being downloaded."""
    Compressor(profile="cpu").warm_up()
