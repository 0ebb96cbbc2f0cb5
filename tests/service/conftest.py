from importlib.util import find_spec

import pytest

from pools import running_pool

collect_ignore_glob = [] if find_spec("fastapi") else ["test_*.py"]


@pytest.fixture(scope="session")
def pool(tmp_path_factory):
    with running_pool("--workers", "2", log=tmp_path_factory.mktemp("pool") / "log") as started:
        yield started
