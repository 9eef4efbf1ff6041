"""A dataset as a torch `DataLoader` that frameworks can resume."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NoReturn

import torch

import rowtree
from rowtree._pipeline.state import States
from rowtree.torch import _causal_lm
from rowtree.torch._dataset import IterableDataset
from rowtree.torch._tensors import TensorRagged


class DataLoader(torch.utils.data.DataLoader):  # type: ignore[misc]
    """This rank's part of each of a dataset's batches, for any training loop or framework.

    Args:
        world_size, rank, mask, lanes: As for `IterableDataset`.
        device: Where to move each batch's tensors.
        causal_lm: Gives each batch as the arguments of a causal language model of `transformers`.
        options: Those of torch's `DataLoader`, such as `pin_memory` and `collate_fn`.
    """

    # Accelerate reads these: it must not share out the batches again, and it must save the state.
    _is_accelerate_prepared = True
    use_stateful_dataloader = True

    dataset: IterableDataset

    def __init__(
        self,
        dataset: rowtree.Dataset | IterableDataset,
        *,
        world_size: int | None = None,
        rank: int | None = None,
        mask: str = "valid",
        lanes: int | None = None,
        device: torch.device | str | None = None,
        causal_lm: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(dataset, IterableDataset):
            dataset = IterableDataset(
                dataset, world_size=world_size, rank=rank, mask=mask, lanes=lanes
            )
            dataset._allows_peek = True
        elif (world_size, rank, mask, lanes) != (None, None, "valid", None):
            raise ValueError("pass world_size, rank, mask and lanes to the IterableDataset")
        if causal_lm:
            if options.get("batch_size") is not None or options.get("collate_fn") is not None:
                raise ValueError(
                    "causal_lm takes rowtree's batches: pass no batch_size or collate_fn"
                )
            _causal_lm.check_plan(dataset._plan)
            masks = [*dataset._plan.node.filler_masks, dataset._mask]
            options["collate_fn"] = functools.partial(_causal_lm.inputs_of, masks)
        if options.get("batch_size") is None and options.get("collate_fn") is None:
            options["collate_fn"] = _unchanged
        # With a generator of its own, starting a loop leaves the model's random draws alone.
        super().__init__(dataset, **{"batch_size": None, "generator": torch.Generator(), **options})
        self.device, self.causal_lm = device, causal_lm

    @property
    def epoch(self) -> int:
        """The epoch that the next loop reads."""
        return self.dataset.epoch

    @property
    def skipped(self) -> list[str]:
        """As an iterator's, of the last loop."""
        return self.dataset.skipped

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next loop. A state that was loaded in another one is dropped."""
        self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """As an iterator's, of the loop that is running."""
        return self.dataset.state_dict()

    def load_state_dict(self, state: States, *, weights_changed: bool = False) -> None:
        """As an iterator's, for the next loop. One rank's state does for all."""
        self.dataset.load_state_dict(state, weights_changed=weights_changed)

    def trace(self) -> list[list[rowtree.Origin]]:
        """As an iterator's, of the last batch."""
        return self.dataset.trace()

    def __iter__(self) -> Iterator[Any]:
        epoch = self.epoch
        with torch.device("cpu"):  # torch draws a seed on the default device.
            batches: Iterator[Any] = super().__iter__()
        if self.num_workers:
            batches = self._counted(batches, epoch)
        return batches if self.device is None else map(self._moved, batches)

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError(
            "a DataLoader is no dataset: loop over it, or use rowtree.torch.Trainer in place of "
            "transformers.Trainer"
        )

    def _counted(self, batches: Iterator[Any], epoch: int) -> Iterator[Any]:
        """Workers read ahead, so only this process can tell a peek from a short loop."""
        for step, batch in enumerate(batches, 1):
            if step == 2:
                self.dataset._epochs.pass_peek(epoch)
            yield batch

    def _moved(self, batch: Any) -> Any:
        def move(tensor: torch.Tensor | TensorRagged) -> torch.Tensor | TensorRagged:
            return tensor.to(self.device, non_blocking=self.pin_memory)

        return torch.utils._pytree.tree_map_only((torch.Tensor, TensorRagged), move, batch)


def _unchanged(batch: Any) -> Any:
    """torch's own default would copy each object, and fail at a date, which no tensor holds."""
    return batch
