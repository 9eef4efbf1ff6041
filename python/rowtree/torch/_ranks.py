"""Finding the ranks, and sharing rows, states and a loss among them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

import rowtree
from rowtree._consumers.iterator import length_of
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.state import States, merge_states


class Ranks(NamedTuple):
    world_size: int
    rank: int


def find_ranks() -> Ranks | None:
    if _has_group():
        return Ranks(torch.distributed.get_world_size(), torch.distributed.get_rank())
    if "WORLD_SIZE" in os.environ and "RANK" in os.environ:
        return Ranks(int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"]))
    return None


def _has_group() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def part_of_rank(plan: Plan, ranks: Ranks | None, mask: str, lanes: int | None) -> rowtree.Dataset:
    """This rank's rows. It refuses where rows would be lost, or ranks would fall out of step."""
    whole = rowtree.Dataset(plan)
    if lanes is not None:
        ranks = ranks or Ranks(1, 0)  # One process must get the batches that several would.
    elif ranks is None or plan.node.filler_masks:
        return whole
    if ranks.world_size > 1 and plan.node.sharded:
        raise ValueError(
            "the dataset is already a shard or a table's slice, and sharing it among the ranks "
            "again would lose rows: leave out shard() or slice_count=. Or, if each rank has a part "
            "of its own, pass world_size=1, rank=0; and if all have the same part, end the "
            "pipeline with .batch(size).distribute(world_size, rank)"
        )
    if plan.node.batch_depth > 0 or lanes is not None:
        return whole.distribute(*ranks, mask, lanes=lanes)
    part = whole.shard(*ranks)
    if ranks.world_size > 1 and not _divides_evenly(whole, ranks.world_size):
        raise ValueError(
            f"{ranks.world_size} ranks may get unequal numbers of these rows, and so take unequal "
            "steps: batch in rowtree, as in rowtree.torch.DataLoader(ds.batch(size)). Or, if a "
            "framework shares out the rows itself, pass world_size=1, rank=0"
        )
    return part


def _divides_evenly(rows: rowtree.Dataset, world_size: int) -> bool:
    if rows._plan.node.may_skip:
        return False
    length = length_of(rows)
    return rows._plan.node.endless if length is None else length % world_size == 0


class AllRanks:
    """Stands for a loader or an iterator in a checkpoint, and holds the cursors of all the ranks.

    With lanes, that lets any number of ranks resume without reading earlier rows. It is a
    `Stateful`, as `torch.distributed.checkpoint` takes them.
    """

    def __init__(self, loader: Any, *, weights_changed: bool = False) -> None:
        self._loader, self._weights_changed = loader, weights_changed

    def state_dict(self) -> dict[str, Any]:
        """Gathers the ranks' states into one, which all get. Every rank must call it."""
        states = [self._loader.state_dict()]
        if _has_group():
            states *= torch.distributed.get_world_size()
            torch.distributed.all_gather_object(states, states[0])
        return merge_states(states)

    def load_state_dict(self, state: States) -> None:
        self._loader.load_state_dict(state, weights_changed=self._weights_changed)


def mean_loss(
    losses: torch.Tensor, batch: Mapping[str, Any], mask: str | None = "valid"
) -> torch.Tensor:
    """The mean of `losses`, whose first axis is the batch's rows, without the filler.

    Every rank must call it. The results average to the mean over the rows of all ranks, so
    `DistributedDataParallel` gets the gradients that one process would. Pass `mask=None` if
    the ranks' batches have no filler.
    """
    if losses.ndim == 0:
        raise ValueError('mean_loss needs a loss for each row: compute it with reduction="none"')
    if mask and mask not in batch and _has_group() and torch.distributed.get_world_size() > 1:
        raise ValueError(
            f"the batch has no column {mask!r}, so filler would count in the loss: keep that "
            "column after distribute, or pass mask= with its name, or mask=None if there is none"
        )
    real = losses[batch[mask]] if mask and mask in batch else losses
    return real.sum() / mean_over_ranks(real.numel(), losses.device)


def mean_over_ranks(count: int, device: torch.device) -> torch.Tensor:
    total = torch.tensor(count, device=device)
    if not _has_group():
        return total
    torch.distributed.all_reduce(total)
    return total / torch.distributed.get_world_size()
