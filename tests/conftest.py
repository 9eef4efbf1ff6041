import pytest

pytest.register_assert_rewrite("checks", "pipelines")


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


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"
