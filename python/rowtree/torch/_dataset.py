"""A dataset as a torch `IterableDataset`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import torch

import rowtree
from rowtree._base import check
from rowtree._consumers.iterator import left_early, length_of, took_all
from rowtree._pipeline.state import Position, States, load_state, save_state
from rowtree.torch._epochs import Epochs
from rowtree.torch._frameworks import Callers
from rowtree.torch._ranks import Ranks, find_ranks, part_of_rank
from rowtree.torch._tensors import tensor_of

_PREFETCH = 2  # The rows that a DataLoader asks of each worker in advance, by default.
_IN_WORKER = {"worker": True}  # The state of a worker's loop, which cannot be loaded.


class IterableDataset(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """A dataset's rows as dicts of tensors. Text, None and objects stay so, or become lists.

    Where there are ranks, each gets its part: of each batch, as by `distribute`, or else of the
    rows, as by `shard`. Each loop reads the next epoch, inside a `DataLoader` with workers too.

    Args:
        world_size, rank: By default, those of `torch.distributed`, or else `WORLD_SIZE` and `RANK`.
        mask, lanes: As for `distribute`.
    """

    def __init__(
        self,
        dataset: rowtree.Dataset,
        *,
        world_size: int | None = None,
        rank: int | None = None,
        mask: str = "valid",
        lanes: int | None = None,
    ) -> None:
        if not isinstance(dataset, rowtree.Dataset):
            raise check.wrong_type("dataset", "a rowtree.Dataset", dataset)
        if (world_size is None) != (rank is None):
            raise ValueError("pass both world_size and rank, or neither")
        self._plan, self._mask, self._lanes = dataset._plan, mask, lanes
        self._ranks = None if world_size is None or rank is None else Ranks(world_size, rank)
        self._part: rowtree.Dataset | None = None
        self._epochs = Epochs(dataset.epoch)
        self._allows_peek = False  # Whether taking one batch keeps the epoch, without ranks too.
        self._epoch_is_set = False  # By set_epoch, for the next loop.
        self._loaded: Position | None = None  # Where the next loop goes on.
        self._loop: rowtree.Iterator | None = None  # The last of this process.
        # Lightning's reader, and the position before the last batch that it read.
        self._ahead: tuple[Any, Position] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker has no process group to ask.
        return {**vars(self), "_ranks": self._ranks or find_ranks(), "_loop": None, "_ahead": None}

    def __len__(self) -> int:
        return len(self._own_part())

    @property
    def epoch(self) -> int:
        """The epoch that the next loop reads. With ranks, only taking all its steps advances it."""
        if (steps := self._epochs.steps) and took_all(self._own_part(), steps):
            self._epochs.set(self._epochs.next() + 1)
            self._loaded = None
        return self._epochs.next()

    @property
    def skipped(self) -> list[str]:
        """As an iterator's, of the last loop in this process."""
        return self._loop.skipped if self._loop else []

    def trace(self) -> list[list[rowtree.Origin]]:
        """As an iterator's, of the loop that is running. That must be in this process."""
        if self._loop is None:
            raise ValueError("trace: no batch was read here: take one first, with num_workers=0")
        return self._loop.trace()

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next loop. A state that was loaded in another one is dropped."""
        self._check_not_sharded_twice(Callers())
        self._epochs.set(check.integer("epoch", epoch, least=0))
        self._epoch_is_set, self._loop, self._ahead = True, None, None
        if self._loaded and self._loaded.epoch != epoch:
            self._loaded = None

    def state_dict(self) -> dict[str, Any]:
        """As an iterator's, of the loop that is running. That must be in this process."""
        if torch.utils.data.get_worker_info():  # StatefulDataLoader asks at every step.
            return dict(_IN_WORKER)
        if self._epochs.in_workers:
            raise _not_in_workers()
        if self._ahead and self._ahead[0].batches:  # That batch is yet to be trained on.
            _, position = self._ahead
            position = position._replace(first_epoch=position.epoch, finished=False)
        elif self._loop:
            return self._loop.state_dict()
        else:
            epoch = self.epoch
            position = self._loaded or Position(epoch, epoch, 0, finished=False)
        return save_state(self._own_part()._plan, position)

    def load_state_dict(self, state: States, *, weights_changed: bool = False) -> None:
        """As an iterator's, for the next loop. A batched dataset takes the state of any rank."""
        if state == _IN_WORKER:
            raise _not_in_workers()
        part = self._own_part()
        plan, position = load_state(part._plan, state, weights_changed)
        part._take_plan(plan)  # Later loops go on with the seeds of the state.
        self._loaded, self._epoch_is_set, self._loop, self._ahead = position, False, None, None
        self._epochs.set(position.epoch + took_all(part, position.rows))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._own_part()
        info = torch.utils.data.get_worker_info()
        self._loop, self._ahead, self._epochs.in_workers = None, None, bool(info)
        rows = self._rows_of_worker(info.id, info.num_workers) if info else self._rows()
        return ({name: tensor_of(value) for name, value in row.items()} for row in rows)

    def _rows(self) -> Iterator[dict[str, Any]]:
        """Nothing happens before the first row, since frameworks make loops that they never use."""
        callers = Callers()
        self._check_not_sharded_twice(callers)
        self._check_not_resumed_twice(callers)
        loaded, loop = self._loaded, self._start_loop(callers)
        epoch, fetcher, fetched = loop._first_epoch, callers.fetcher, None
        has_ranks = self._has_ranks()
        counts_steps = has_ranks or self._allows_peek
        self._epochs.set(epoch if counts_steps else epoch + 1)
        for step in itertools.count(1):
            self._loop, self._loaded = loop, None
            if fetcher is not None and fetcher.fetched != fetched:
                fetched, self._ahead = fetcher.fetched, (fetcher, loop._where())
            if (row := next(loop, None)) is None:
                break
            if counts_steps and self._epochs.next() == epoch:
                self._epochs.steps = loop._position()[1]
                if step <= callers.batch_size:
                    self._loaded = loaded  # A peek leaves it for the next loop.
                elif has_ranks:
                    self._epochs.pass_peek(epoch)
                else:
                    self._epochs.set(epoch + 1)
            yield row
        if self._epochs.next() == epoch:
            self._epochs.set(epoch + 1)

    def _start_loop(self, callers: Callers) -> rowtree.Iterator:
        part, epoch, loaded = self._own_part(), self.epoch, self._loaded
        if self._epoch_is_set or (counted := callers.epoch) is None:
            self._check_not_left_early()
        elif loaded and loaded.epoch >= counted:
            # Lightning may have to see an epoch end that the state has finished.
            epoch = max(loaded.epoch - loaded.finished, counted)
        else:
            epoch = counted
        self._epoch_is_set = False
        loop = part.iter_dicts(start_epoch=epoch)
        if loaded and loaded.epoch - loaded.finished == epoch:
            loop.load_state_dict(save_state(part._plan, loaded))
        return loop

    def _rows_of_worker(self, worker: int, workers: int) -> Iterator[dict[str, Any]]:
        """Every `workers`-th row, which the DataLoader puts back in order."""
        if self._loaded and self._loaded.rows and self._loaded.epoch == self.epoch:
            raise _not_in_workers()
        callers, part = Callers(), self._own_part()
        self._check_not_sharded_twice(callers)
        # A worker cannot see how many steps the loop takes, only how many rows it is asked for.
        # A peek asks for no more than this. The first worker gets the turns of any that are idle.
        peek = _PREFETCH + (worker == 0)
        length, has_ranks = length_of(part), self._has_ranks()
        # Without a length, each would have to make all the rows to find its own.
        if length is None or (has_ranks and length < (_PREFETCH + 2) * workers):
            if worker > 0:
                return iter(())
            peek, workers = _PREFETCH + workers, 1
        epoch = max(self.epoch, callers.epoch or 0)
        if worker == 0 and epoch == self.epoch:  # The others may start after this loop has run on.
            self._check_not_left_early()
        self._epochs.finish(epoch - has_ranks, worker, workers)
        self._epochs.steps, self._epochs.in_workers = 0, True
        share = _share_of(part, worker, workers)
        self._loop = loop = share.iter_dicts(start_epoch=epoch)
        return self._count_steps(loop, share, peek, worker, workers) if has_ranks else loop

    def _count_steps(
        self, loop: rowtree.Iterator, share: rowtree.Dataset, peek: int, worker: int, workers: int
    ) -> Iterator[dict[str, Any]]:
        epoch, length = loop.epoch, length_of(share)
        for asked in itertools.count(1):
            if asked > peek:
                self._epochs.pass_peek(epoch)
            row = next(loop, None)
            if row is None or loop._position()[1] == length:
                self._epochs.pass_peek(epoch)
                if asked > peek or not share._plan.node.varies_by_epoch:
                    self._epochs.finish(epoch, worker, workers)
            if row is None:
                return
            yield row

    def _own_part(self) -> rowtree.Dataset:
        # Not before it is needed, since the process group may be made after this dataset.
        if self._part is None or (self._ranks is None and find_ranks()):
            ranks = self._ranks or find_ranks()
            self._part = part_of_rank(self._plan, ranks, self._mask, self._lanes)
            self._ranks = ranks
        return self._part

    def _has_ranks(self) -> bool:
        return self._ranks is not None or bool(self._plan.node.filler_masks)

    def _check_not_left_early(self) -> None:
        if self._epochs.left_early and self._plan.node.varies_by_epoch:
            raise left_early("data.set_epoch(epoch)")

    def _check_not_sharded_twice(self, callers: Callers) -> None:
        found = find_ranks()
        if not (callers.shard and found and found.world_size > 1):
            return
        if self._plan.node.filler_masks or (self._ranks or found).world_size > 1:
            raise ValueError(
                "rowtree and Accelerate would both share out the rows among the ranks, and so lose "
                "some: prepare rowtree.torch.DataLoader(ds.batch(size)), or give that to "
                "rowtree.torch.Trainer. Or leave it to Accelerate, as for an eval_dataset, with "
                "IterableDataset(ds, world_size=1, rank=0)"
            )

    def _check_not_resumed_twice(self, callers: Callers) -> None:
        if callers.skip and (self._loaded or not self._epoch_is_set):
            raise ValueError(
                "skip_first_batches would skip the wrong rows: leave it out, since "
                "accelerator.load_state and rowtree.torch.Trainer resume this loader themselves"
            )


def _share_of(part: rowtree.Dataset, worker: int, workers: int) -> rowtree.Dataset:
    if workers == 1:
        return part
    # The workers are copies of one process, and so agree on the seeds that it drew.
    plan = part._plan.with_drawn_seeds(part._plan.drawn_seeds(), stated=True)
    return rowtree.Dataset(plan).shard(workers, worker)


def _not_in_workers() -> ValueError:
    return ValueError(
        "a DataLoader's workers read ahead, so states cannot be exact: pass num_workers=0, and "
        "use map(processes=True) for heavy functions"
    )
