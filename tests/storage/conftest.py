import pytest

import rowtree as rt
from rowtree._storage import retries, store
from store_mocks import Hub, Web, keep_to_loopback


@pytest.fixture
def loopback(monkeypatch, tmp_path_factory):
    keep_to_loopback(monkeypatch, tmp_path_factory.mktemp("home"))
    monkeypatch.setattr(retries, "_FIRST_WAIT", 0.001)
    rt.set_remote_timeout(10)


@pytest.fixture
def web(loopback, tmp_path):
    with Web(tmp_path) as server:
        yield server


@pytest.fixture
def hub(loopback, tmp_path, monkeypatch):
    with Hub(tmp_path) as server:
        server.stand_in(monkeypatch)
        yield server


@pytest.fixture
def cache(tmp_path_factory):
    """The folder of a cache that has room for everything."""
    rt.set_remote_cache(folder := tmp_path_factory.mktemp("cache"), 1 << 30)
    yield folder
    rt.set_remote_cache(None)


@pytest.fixture
def no_wait(monkeypatch):
    """For a store whose stamps are finer than a second, or whose files do not change."""
    monkeypatch.setattr(store, "_STAMP_SECONDS", 0)
