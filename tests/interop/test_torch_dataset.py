"""rowtree.torch, alone, in a DataLoader and under torchrun."""

import copy
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
from checks import epoch_values, numbers, values

torch = pytest.importorskip("torch")

from rowtree.torch import DataLoader, IterableDataset, mean_loss  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_and_resume.py"


def loader_of(data, workers, **options):
    return torch.utils.data.DataLoader(
        data, batch_size=None, num_workers=workers, timeout=120 if workers else 0, **options
    )


def test_numbers_are_tensors_and_text_stays():
    ds = rt.from_numpy({"x": np.float32([1, 2]), "t": ["a", "b"]})
    row = next(iter(IterableDataset(ds)))
    assert (row["x"].dtype, row["x"].shape, row["t"]) == (torch.float32, (), "a")
    batch = next(iter(IterableDataset(ds.batch(2))))
    assert (batch["x"].tolist(), batch["t"]) == ([1, 2], ["a", "b"])
    collated = next(iter(torch.utils.data.DataLoader(IterableDataset(ds), batch_size=2)))
    assert (collated["x"].tolist(), collated["t"]) == ([1, 2], ["a", "b"])


@pytest.mark.parametrize(
    ("workers", "options"),
    [
        (0, {}),
        (3, {}),
        (2, {"persistent_workers": True}),
        (2, {"persistent_workers": True, "multiprocessing_context": "spawn"}),
    ],
)
@pytest.mark.parametrize("indexed", [True, False])
def test_each_loop_is_the_next_epoch_whatever_the_workers(workers, options, indexed):
    rows = numbers(50).shuffle()
    ds = (rows if indexed else rows.filter(bool, "x")).batch(4)
    data = IterableDataset(ds)
    loader = loader_of(data, workers, **options)
    for epoch in range(3):
        torch.manual_seed(0)
        assert values(loader) == epoch_values(ds, epoch)
    data.set_epoch(7)
    assert values(loader) == epoch_values(ds, 7)
    assert values(loader_of(data, 1)) == epoch_values(ds, 8)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loop_that_is_left_early_is_not_replayed(workers):
    ds = numbers(50).shuffle()
    loader = loader_of(IterableDataset(ds), workers)
    for epoch in range(2):
        assert values(itertools.islice(loader, 5)) == epoch_values(ds, epoch)[:5]


@pytest.mark.parametrize("workers", [0, 2])
def test_ranks_come_from_the_environment_and_a_peek_is_harmless(monkeypatch, workers):
    ds = numbers(100).shuffle(seed=0).batch(6)
    monkeypatch.setenv("WORLD_SIZE", "3")
    for rank in range(3):
        monkeypatch.setenv("RANK", str(rank))
        part, data = ds.distribute(3, rank), IterableDataset(ds)
        loader = loader_of(data, workers)
        next(iter(loader))
        assert len(loader) == 17
        assert [values(loader), values(loader)] == [epoch_values(part, e) for e in (0, 1)]
        assert values(IterableDataset(part)) == epoch_values(part, 0)
        assert values(IterableDataset(numbers(9))) == list(range(9))[rank::3]


@pytest.mark.parametrize("steps", [0, 2, 5, 6])
def test_a_state_resumes_the_next_loop(steps):
    def build():
        return IterableDataset(numbers(5).shuffle())

    data, fresh = build(), build()
    data.set_epoch(3)
    loop = iter(data)
    list(itertools.islice(loop, steps))
    fresh.load_state_dict(data.state_dict())
    fresh.set_epoch(fresh.epoch)
    if steps < 5:
        assert values(fresh) == values(loop)
    assert values(fresh) == values(data)


def test_a_state_of_the_last_step_leaves_nothing_of_its_epoch():
    ds = numbers(5).shuffle(seed=0)
    data, fresh = IterableDataset(ds), IterableDataset(ds)
    list(itertools.islice(data, 5))
    fresh.load_state_dict(data.state_dict())
    fresh.set_epoch(0)
    assert [values(fresh), values(fresh)] == [[], epoch_values(ds, 1)]


@pytest.mark.parametrize("workers", [0, 1, 2])
@pytest.mark.parametrize("steps", [4, 20])
def test_with_ranks_taking_all_steps_finishes_the_epoch(workers, steps):
    ds = numbers(4 * steps).shuffle(seed=0).batch(4)
    loader = DataLoader(ds, world_size=2, rank=1, num_workers=workers, persistent_workers=workers)
    for epoch in range(2):
        assert values(itertools.islice(loader, steps)) == epoch_values(ds.distribute(2, 1), epoch)
        wait_until(lambda epoch=epoch: loader.epoch == epoch + 1)


def wait_until(holds):
    """Workers run on while the loop trains."""
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(("workers", "ours", "steps"), [(0, True, 2), (2, True, 2), (2, False, 8)])
def test_with_ranks_an_early_stop_needs_the_epoch_to_be_set(workers, ours, steps):
    ds = numbers(80).shuffle(seed=0).batch(4)
    data = IterableDataset(ds, world_size=2, rank=1)
    loader = DataLoader(data, num_workers=workers) if ours else loader_of(data, workers)
    list(itertools.islice(loader, steps))
    with pytest.raises(ValueError, match=r"set_epoch\(epoch\)"):
        next(iter(loader))
    data.set_epoch(1)
    assert values(loader) == epoch_values(ds.distribute(2, 1), 1)


def test_with_ranks_one_batch_that_torch_collates_is_a_peek():
    ds = numbers(40).shuffle(seed=0)
    loader = torch.utils.data.DataLoader(IterableDataset(ds, world_size=2, rank=0), batch_size=4)
    assert [next(iter(loader))["x"].tolist()] == values(itertools.islice(loader, 2))[:1]
    with pytest.raises(ValueError, match="set_epoch"):
        next(iter(loader))


def test_with_ranks_a_peek_keeps_a_loaded_state():
    ds = numbers(40).shuffle(seed=0).batch(4).distribute(2, 0)
    loader, rows = DataLoader(ds), ds.iter_dicts()
    list(itertools.islice(rows, 3))
    loader.load_state_dict(rows.state_dict())
    next(iter(loader))
    assert [values(loader), values(loader)] == [values(rows), epoch_values(ds, 1)]


@pytest.mark.parametrize("how", ["shard", "tsv", "parquet"])
def test_a_part_is_not_shared_out_again(monkeypatch, tmp_path, how):
    def part(rank):
        if how == "shard":
            return numbers(8).shard(2, rank)
        return rt.read_table(tmp_path / f"t.{how}", "x:int:1", rank, 2)

    numbers(8).write_table(tmp_path / "t.tsv")
    numbers(8).save(tmp_path / "t.parquet")
    monkeypatch.setenv("WORLD_SIZE", "2")
    seen = []
    for rank in range(2):
        monkeypatch.setenv("RANK", str(rank))
        for ds in part(rank), part(rank).batch(2):
            with pytest.raises(ValueError, match="world_size=1, rank=0"):
                iter(DataLoader(ds))
        seen += values(DataLoader(part(rank), world_size=1, rank=0))
    assert sorted(np.ravel(seen)) == list(range(8))


@pytest.mark.parametrize(
    "rows", [numbers(65), numbers(64).filter(bool, "x"), numbers(64).map(dict, on_error="skip")]
)
def test_rows_that_may_not_divide_evenly_must_be_batched(rows):
    with pytest.raises(ValueError, match=r"ds\.batch\(size\)"):
        iter(IterableDataset(rows, world_size=2, rank=0))
    first, second = (values(DataLoader(rows.batch(8), world_size=2, rank=r)) for r in range(2))
    assert len(first) == len(second) >= 8


def test_endless_rows_need_no_batch():
    data = IterableDataset(numbers(3).repeat(), world_size=2, rank=1)
    assert values(itertools.islice(data, 3)) == [1, 0, 2]


@pytest.mark.parametrize("steps", [0, 2, 3, 4])
def test_a_stateful_data_loader_loses_no_epoch(steps):
    stateful = pytest.importorskip("torchdata.stateful_dataloader")
    ds = numbers(12).shuffle(seed=0).batch(4)
    loader, resumed = (stateful.StatefulDataLoader(IterableDataset(ds), None) for _ in range(2))
    seen = values(itertools.islice(loader, steps))
    resumed.load_state_dict(loader.state_dict())
    for _ in range(2 if steps < 3 else 1):
        seen += values(resumed)
    assert seen == values(ds.iter_dicts(epochs=2))


def test_a_stateful_data_loader_with_workers_iterates_but_does_not_resume():
    stateful = pytest.importorskip("torchdata.stateful_dataloader")
    ds = numbers(12).shuffle(seed=0).batch(4)
    loader = stateful.StatefulDataLoader(IterableDataset(ds), None, num_workers=1)
    assert [values(loader), values(loader)] == [epoch_values(ds, epoch) for epoch in range(2)]
    loader.load_state_dict(loader.state_dict())
    with pytest.raises(ValueError, match="num_workers=0"):
        iter(loader)


def test_any_default_device_will_do():
    ds = numbers(8).shuffle(seed=0).batch(4)
    with torch.device("meta"):
        for data in IterableDataset(ds), DataLoader(ds), copy.deepcopy(IterableDataset(ds)):
            assert [values(data), values(data)] == [epoch_values(ds, epoch) for epoch in range(2)]


def test_the_loader_moves_tensors_and_draws_nothing():
    before = torch.get_rng_state()
    (batch,) = DataLoader(rt.from_numpy({"x": [1], "t": ["a"]}).batch(1), device="meta")
    assert (batch["x"].device.type, batch["t"]) == ("meta", ["a"])
    assert torch.equal(torch.get_rng_state(), before)


def test_the_mean_loss_of_one_process():
    losses = torch.tensor([[1.0, 3.0], [8.0, 8.0]])
    assert mean_loss(losses, {}) == 5
    assert mean_loss(losses, {"valid": torch.tensor([True, False])}) == 2
    with pytest.raises(ValueError, match='reduction="none"'):
        mean_loss(losses.mean(), {})


def test_states_are_refused_in_workers():
    data = IterableDataset(numbers(5))
    next(iter(data))
    state = data.state_dict()
    list(loader_of(data, 1))
    with pytest.raises(ValueError, match="num_workers=0"):
        data.state_dict()
    data.load_state_dict(state)
    with pytest.raises(ValueError, match="num_workers=0"):
        list(loader_of(data, 1))


def torchrun(folder, ranks):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    place = ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    return subprocess.Popen(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            f"--nproc-per-node={ranks}",
            *place,
            EXAMPLE,
            folder,
        ],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        stdout=subprocess.PIPE,
        text=True,
    )


def train_to_the_end(folder, ranks):
    with torchrun(folder, ranks) as run:
        log = run.communicate(timeout=110)[0]
    assert run.returncode == 0
    return log, torch.load(folder / "weights.pt")


def test_four_ranks_that_are_killed_go_on_as_three_to_the_weights_of_an_unbroken_run(tmp_path):
    whole_log, expected = train_to_the_end(tmp_path / "unbroken", 1)
    losses = [float(line.split()[-1]) for line in whole_log.splitlines()]
    assert losses[-1] < losses[0] / 3

    with torchrun(tmp_path / "killed", 4) as run:
        next(line for line in run.stdout if line.startswith("step 50:"))
        for rank in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
            os.kill(int(rank), signal.SIGKILL)
    assert run.returncode != 0
    assert torch.load(tmp_path / "killed" / "checkpoint.pt")["data"]["rows"] > 0

    log, weights = train_to_the_end(tmp_path / "killed", 3)
    assert "step 50:" not in log and "step 200:" in log
    # The ranks add up their gradients in another order.
    torch.testing.assert_close(weights, expected, rtol=0, atol=1e-5)


def test_a_copy_keeps_its_epochs_and_a_loaded_state():
    ds = numbers(8).shuffle(seed=0)
    loader = loader_of(copy.deepcopy(IterableDataset(ds)), 2)
    assert [values(loader) for _ in range(2)] == [epoch_values(ds, epoch) for epoch in range(2)]
    data, rows = IterableDataset(ds), ds.iter_dicts()
    next(rows)
    data.load_state_dict(rows.state_dict())
    assert values(copy.deepcopy(data)) == values(rows)


def test_a_map_in_processes_runs_in_a_worker():
    data = IterableDataset(numbers(8).map(np.negative, "x", processes=True))
    assert values(loader_of(data, 1)) == [-i for i in range(8)]


def test_losses_are_listed():
    data = IterableDataset(numbers(3).map(lambda x: 2 // int(x), "x", on_error="skip"))
    with pytest.warns(RuntimeWarning):
        assert (values(data), len(data.skipped)) == ([2, 1], 1)


def test_torch_s_own_loader_takes_only_a_dataset_whose_epochs_are_alike():
    assert values(torch.utils.data.DataLoader(numbers(4), batch_size=2)) == [[0, 1], [2, 3]]
    with pytest.raises(ValueError, match="rowtree.torch.DataLoader"):
        list(torch.utils.data.DataLoader(numbers(4).sample(4, seed=0), batch_size=2))


def test_without_ranks_a_peek_at_the_loader_costs_no_epoch():
    ds = numbers(16).shuffle(seed=0).batch(4)
    loader = DataLoader(ds)
    next(iter(loader))
    assert (loader.epoch, values(loader)) == (0, epoch_values(ds, 0))
    assert values(itertools.islice(loader, 2)) == epoch_values(ds, 1)[:2]
    assert values(itertools.islice(loader, 3)) == epoch_values(ds, 2)[:3]
    resumed = DataLoader(ds)
    resumed.load_state_dict(loader.state_dict())
    assert values(resumed) == epoch_values(ds, 2)[3:]
