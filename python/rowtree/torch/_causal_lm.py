"""A batch as the arguments of a causal language model of `transformers`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from rowtree._pipeline.plan import Plan
from rowtree._text.chat import IGNORED, Chat


def check_plan(plan: Plan) -> None:
    """Refuses rows that are no batches, and padding that the model would be trained to predict."""
    if plan.node.batch_depth == 0:
        raise ValueError("causal_lm takes batches: call batch(size) on the dataset")
    if any(step.builder == "pack" for step in plan.walk()):
        _check_packing(plan)
    for step in plan.walk():
        if step.builder not in ("padded_batch", "bucket_by_length"):
            continue
        if not any(type(arg) is dict and arg.get("labels") == IGNORED for arg in step.args):
            raise ValueError(
                f"the padding of {step.node.description} would count in the loss: give the rows "
                f"'labels' and pass pad={{'labels': {IGNORED}}}, or use pack"
            )


def _check_packing(plan: Plan) -> None:
    """Without labels the model would learn the prompts too, and without positions the padding."""
    columns = plan.node.columns
    if columns is None:
        return
    if "positions" not in columns:
        raise ValueError("causal_lm needs the column 'positions' that pack makes: keep it")
    if "labels" not in columns and any(map(_has_labels, plan.walk())):
        raise ValueError(
            "the rows had 'labels', and without them every token would be learned: pass "
            "labels='labels' to pack, and keep that column"
        )


def _has_labels(step: Plan) -> bool:
    runs_chat = any(isinstance(getattr(arg, "target", None), Chat) for arg in step.args)
    return runs_chat or (step.builder == "pack" and "labels" in (step.inputs[0].node.columns or ()))


def inputs_of(masks: Iterable[str], batch: Mapping[str, Any]) -> dict[str, Any]:
    """Without `labels`, every id is one. `masks` names the columns that are False for filler."""
    if "input_ids" not in batch:
        raise ValueError(f"causal_lm needs the column 'input_ids', not {list(batch)}: rename one")
    if not isinstance(batch["input_ids"], torch.Tensor):
        raise ValueError("causal_lm takes dense batches: use pack or padded_batch, and not ragged=")
    ids = batch["input_ids"].long()
    labels = batch.get("labels", ids).to(torch.int64, copy=True)
    for mask in batch.keys() & masks:
        labels[~batch[mask]] = IGNORED
    inputs = {"input_ids": ids, "labels": labels}
    if "positions" in batch:
        begins = batch["positions"] == 0  # Each element of padding is a segment of its own.
        labels[begins] = IGNORED
        return inputs | _segments(batch["positions"], begins)
    if "attention_mask" in batch:
        inputs["attention_mask"] = batch["attention_mask"].long()
    return inputs


def _segments(positions: torch.Tensor, begins: torch.Tensor) -> dict[str, Any]:
    """Keeps attention within each segment.

    A model finds the segments from `position_ids`, unless it has an attention mask or a cache.
    Flash attention does that only for a batch of one row, and otherwise needs their bounds.
    """
    starts = begins.flatten().nonzero().flatten()
    bounds = torch.cat([starts, starts.new_tensor([begins.numel()])]).int()
    longest = int(positions.max()) + 1
    return {
        "position_ids": positions.long(),
        "use_cache": False,
        "cu_seq_lens_q": bounds,
        "cu_seq_lens_k": bounds,
        "max_length_q": longest,
        "max_length_k": longest,
    }
