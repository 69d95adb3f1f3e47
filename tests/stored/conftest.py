import pytest

from tests.stored.archives import unpack


@pytest.fixture(scope="session")
def version_1(tmp_path_factory):
    return unpack("0.1.0", tmp_path_factory.mktemp("version_1"))
