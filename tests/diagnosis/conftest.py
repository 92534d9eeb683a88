import crawler
import pytest


@pytest.fixture(scope="session")
def walker(tmp_path_factory):
    return crawler.robot(tmp_path_factory.mktemp("crawler"))


@pytest.fixture(scope="session")
def walk():
    """The signals of a healthy walk. Tests only read them."""
    return crawler.record()
