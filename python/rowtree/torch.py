"""Datasets for PyTorch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

import rowtree
from rowtree import _args

__all__ = ["IterableDataset"]

_MOST_WORKERS = 1024


class IterableDataset(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """A dataset's rows as dicts of tensors. Text stays `str` or `bytes`, or lists of them.

    Where there are ranks, each gets its part: of each batch, as by `distribute`, or else of the
    rows, as by `shard`. Each loop reads the next epoch, inside a `DataLoader` with workers too.

    Args:
        world_size, rank: By default, those of `torch.distributed`, or else `WORLD_SIZE` and `RANK`.
        mask: As for `distribute`.
    """

    def __init__(
        self,
        dataset: rowtree.Dataset,
        *,
        world_size: int | None = None,
        rank: int | None = None,
        mask: str = "valid",
    ) -> None:
        if not isinstance(dataset, rowtree.Dataset):
            raise _args.wrong_type("dataset", "a rowtree.Dataset", dataset)
        if (world_size is None) != (rank is None):
            raise ValueError("pass both world_size and rank, or neither")
        self._whole, self._mask = dataset, mask
        self._ranks = None if world_size is None or rank is None else (world_size, rank)
        self._part: rowtree.Dataset | None = None
        self._loop: rowtree.Iterator | None = None  # The last of this process.
        self._loaded = False  # That is from a state, and is for the next `for`.
        self._epochs = _Epochs(dataset.epoch)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker has no process group to ask.
        loaded = self._loop.state_dict() if self._loop and self._loaded else None
        return {**vars(self), "_ranks": self._ranks or _find_ranks(), "_loop": loaded}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _loop=None)
        if state["_loop"]:
            self.load_state_dict(state["_loop"])

    def __len__(self) -> int:
        return len(self._own_part())

    @property
    def epoch(self) -> int:
        """The epoch that the next loop reads. With ranks, only a finished loop advances it."""
        return self._epochs.next()

    @property
    def skipped(self) -> list[str]:
        """As an iterator's, of the last loop in this process."""
        return self._loop.skipped if self._loop else []

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next loop. A state that was loaded in another one is dropped."""
        if _args.integer("epoch", epoch, least=0) != self.epoch or not self._loaded:
            self._loop, self._loaded = None, False
        self._epochs.set(epoch)

    def state_dict(self) -> dict[str, Any]:
        """As an iterator's, of the loop that is running. That must be in this process."""
        if self._epochs.in_workers:
            raise _not_in_workers()
        loop = self._loop or self._own_part().iter_dicts(start_epoch=self.epoch)
        return loop.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next loop goes on from there. A batched dataset takes the state of any rank."""
        loop = iter(self._own_part())
        loop.load_state_dict(state)
        self._loop, self._loaded = loop, not loop._finished
        self._epochs.set(loop.epoch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        if info and self._loaded:
            raise _not_in_workers()
        self._epochs.in_workers = bool(info)
        part, epoch = self._own_part(), self.epoch
        if not self._loaded:
            part.epoch = epoch
            self._loop = iter(_share_of_worker(part, worker, workers))
        loop, self._loaded = self._loop, False
        if not (self._ranks or part._plan.distributed):
            self._epochs.finish(epoch, worker, workers)

        def rows() -> Iterator[dict[str, Any]]:
            for row in loop or ():
                yield {name: _tensor_of(value) for name, value in row.items()}
            if self.epoch == epoch:
                self._epochs.finish(epoch, worker, workers)

        return rows()

    def _own_part(self) -> rowtree.Dataset:
        # Not before it is needed, since the process group may be made after this dataset.
        if self._part is None or (self._ranks is None and _find_ranks()):
            self._ranks = self._ranks or _find_ranks()
            part = rowtree.Dataset(self._whole._plan)
            if self._ranks and not part._plan.distributed:
                batched = part._plan.batch_depth() > 0
                ranks = self._ranks
                part = part.distribute(*ranks, self._mask) if batched else part.shard(*ranks)
            self._part = part
        return self._part


class _Epochs:
    """The next epoch, in memory that workers share. It advances once all of them have marked it."""

    def __init__(self, epoch: int) -> None:
        self._marks = torch.full([_MOST_WORKERS], epoch).share_memory_()
        self._in_workers = torch.tensor(False).share_memory_()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: tensor.share_memory_() for name, tensor in state.items()})

    @property
    def in_workers(self) -> bool:
        return bool(self._in_workers)

    @in_workers.setter
    def in_workers(self, value: bool) -> None:
        self._in_workers.fill_(value)

    def next(self) -> int:
        return int(self._marks.min())

    def set(self, epoch: int) -> None:
        self._marks.fill_(epoch)
        self.in_workers = False

    def finish(self, epoch: int, worker: int, workers: int) -> None:
        self._marks[worker::workers] = epoch + 1


def _find_ranks() -> tuple[int, int] | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_world_size(), torch.distributed.get_rank()
    if "WORLD_SIZE" in os.environ and "RANK" in os.environ:
        return int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])
    return None


def _share_of_worker(part: rowtree.Dataset, worker: int, workers: int) -> rowtree.Dataset:
    """Every `workers`-th row, which the DataLoader puts back in order."""
    if workers == 1:
        return part
    try:
        len(part)
    except (TypeError, ValueError):  # Each would have to make all the rows to find its own.
        return part if worker == 0 else part.take(0)
    # The workers are copies of one process, and so agree on the seeds that it drew.
    plan = part._plan.with_drawn_seeds(part._plan.drawn_seeds(), stated=True)
    share = rowtree.Dataset(plan).shard(workers, worker)
    share.epoch = part.epoch
    return share


def _not_in_workers() -> ValueError:
    return ValueError(
        "a DataLoader's workers read ahead, so states cannot be exact: pass num_workers=0, and "
        "use map(processes=True) for heavy functions"
    )


def _tensor_of(value: Any) -> Any:
    if isinstance(value, str | bytes) or value.dtype.kind in "mM":
        return value
    return value.tolist() if value.dtype == object else torch.from_numpy(np.asarray(value))
