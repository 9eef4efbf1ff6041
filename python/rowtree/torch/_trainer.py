"""The `Trainer` of transformers, fed by a `DataLoader`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import torch
import transformers  # type: ignore[import-not-found]

from rowtree._consumers.iterator import length_of
from rowtree.torch._loader import DataLoader
from rowtree.torch._ranks import AllRanks, mean_over_ranks
from rowtree.torch._tensors import TensorRagged

_STATE = "rowtree"  # Its key among the callbacks' states, in trainer_state.json.


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """A `transformers.Trainer` whose `train_dataset` is a `rowtree.torch.DataLoader`.

    It leaves filler rows out of the loss, and keeps the loader's state in its checkpoints.
    """

    def get_train_dataloader(self) -> Any:
        loader = self.train_dataset
        if not isinstance(loader, DataLoader):
            raise TypeError("pass train_dataset=rowtree.torch.DataLoader(ds.batch(size))")
        self.remove_callback(_KeepState)
        self.add_callback(_KeepState(loader))
        return _Stream(loader) if length_of(loader) is None else loader

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if _STATE not in self.state.stateful_callbacks:
            raise ValueError(
                "the checkpoint was not saved by rowtree.torch.Trainer, so its place in the data "
                "is unknown: pass ignore_data_skip=True to start the epoch again"
            )
        return dataloader  # Its state has been loaded, so nothing is left to skip.

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, *args: Any) -> Any:
        if self._mask is None:
            return super().get_batch_samples(epoch_iterator, num_batches, *args)
        batches = list(itertools.islice(epoch_iterator, num_batches))
        if any(self._mask not in batch for batch in batches):
            raise ValueError(
                f"the batches have no column {self._mask!r}, so filler would count in the loss: "
                "keep that column after distribute, or leave distribute to the DataLoader"
            )
        real = (self._rows_of(batch, batch[self._mask]) for batch in batches)
        _, labels = super().get_batch_samples(real, num_batches, *args)
        return batches, labels

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        valid = inputs.get(self._mask) if model.training else None
        if valid is None:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        # A rank that has only filler runs one row, to keep in step, and gives it no weight.
        count, labels = int(valid.sum()), num_items_in_batch
        if labels is not None and self.args.average_tokens_across_devices:
            weight = min(count, 1)  # The model divides by the labels of all ranks.
        else:
            weight = count / mean_over_ranks(count, valid.device)
        rows = self._rows_of(inputs, valid if count else slice(1))
        labels = None if labels is None else labels.clamp(min=1)
        loss, outputs = super().compute_loss(model, rows, True, labels)
        return (loss * weight, outputs) if return_outputs else loss * weight

    def _prepare_input(self, data: Any) -> Any:
        if isinstance(data, TensorRagged):
            return TensorRagged(*super()._prepare_input((data.values, data.offsets)))
        return super()._prepare_input(data)

    @property
    def _mask(self) -> str | None:
        loader = self.train_dataset
        if not isinstance(loader, DataLoader) or loader.causal_lm:  # Its labels leave out filler.
            return None
        masks = loader.dataset._own_part()._plan.node.filler_masks
        return masks[-1] if masks else None

    def _rows_of(self, batch: Any, rows: torch.Tensor | slice) -> dict[str, Any]:
        def pick(column: Any) -> Any:
            if isinstance(column, list) and not isinstance(rows, slice):
                return list(itertools.compress(column, rows.tolist()))
            return column[rows]

        return {name: pick(column) for name, column in batch.items() if name != self._mask}


class _Stream:
    """Hides `set_epoch`, since without a length the trainer takes any checkpoint for epoch 0."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader

    def __iter__(self) -> Iterator[Any]:
        return iter(self._loader)


class _KeepState(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if _STATE in state.stateful_callbacks and not args.ignore_data_skip:
            self._loader.load_state_dict(state.stateful_callbacks[_STATE])
        else:
            self._loader.set_epoch(self._loader.epoch)  # All ranks start anew, after any stop.

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        holder = AllRanks(self._loader) if control.should_save else self._loader
        state.stateful_callbacks[_STATE] = holder.state_dict()
