import numpy as np
import pytest

import rowtree as rt
from checks import assert_rows, numbers, values
from tfrecord_writer import write

torch = pytest.importorskip("torch")


def test_a_torch_dataset_is_a_source():
    x, y = torch.arange(40.0).reshape(10, 4), torch.arange(10)
    dataset = torch.utils.data.TensorDataset(x, y)
    loader = torch.utils.data.DataLoader(dataset, batch_size=3)
    expected = [{"x": x.numpy(), "y": y.numpy()} for x, y in loader]
    assert_rows(rt.from_sequence(dataset, ["x", "y"]).batch(3), expected)


def test_a_map_may_return_tensors():
    ds = numbers(3).map(lambda x: torch.full([2], float(x)), "x")
    assert_rows(ds, [{"x": np.float32([i, i])} for i in range(3)])


@pytest.mark.filterwarnings("error")
def test_torch_takes_a_batch_without_a_copy():
    batch = next(iter(numbers(8).batch(4)))["x"]
    torch.from_numpy(batch).mul_(2)
    assert batch.tolist() == [0, 2, 4, 6]


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_dataset_in_loader_workers(path, start_method):
    write(path, [{"x": x} for x in range(40)])
    ds = rt.read_tfrecord(path, {"x": rt.Feature("int64")}).shuffle()
    expected = values(ds.batch(8))
    loader = torch.utils.data.DataLoader(
        ds, batch_size=8, num_workers=2, multiprocessing_context=start_method, timeout=120
    )
    assert values(loader) == expected
