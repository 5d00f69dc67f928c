import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Compiled code goes to a folder of the run's own, never to the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYMBP_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
