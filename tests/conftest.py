import signal

import pytest

pytest.register_assert_rewrite("checks", "commands", "manual", "pipelines")

# A background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def default_configuration():
    """Every test starts from the same thread count and passes, whatever the machine."""
    from checks import configure

    configure()


@pytest.fixture(params=[1, 2, 8], ids="threads={}".format)
def threads(request, default_configuration):
    from checks import configure

    configure(threads=request.param)


@pytest.fixture(params=["indexed", "streamed"])
def source(request):
    """source(n) holds the column x = 0, 1, ... n - 1, once for each path through the engine."""
    from checks import numbers, streamed_numbers

    return numbers if request.param == "indexed" else streamed_numbers


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    import s3_server

    if not s3_server.PROGRAM:
        pytest.skip("needs SeaweedFS: run `make s3-server`")
    with s3_server.running(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def store(s3_server):
    """An empty folder in a real S3 server, behind a relay that can count and break requests."""
    import rowtree as rt

    rt.set_remote_timeout(30)
    with s3_server.folder() as folder:
        yield folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder, which is the working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
