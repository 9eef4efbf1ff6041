"""Refusing transforms of images that would give a wrong result where they stand in a plan.

The checks that need only the types of values are in `cpp/rowtree/transforms/image/image_checks.h`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from rowtree import _core, vision
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.transform import Transform
from rowtree._vision.augment import Chance, Recoloring, flattened
from rowtree.transforms import Cast

_Names: TypeAlias = list[str] | None

_RESIZES = (vision.Resize, vision.RandomResizedCrop)
_MOVES = (*_RESIZES, vision.CenterCrop, vision.RandomCrop, vision.RandomHorizontalFlip)
_OF_ONE_IMAGE = (*_MOVES, Recoloring)
_BATCH = object()  # It stands for a batch among the steps that a column has taken.
_ROLES_EXAMPLE = "map(steps, {'photo': 'image', 'classes': 'mask', 'corners': 'boxes'})"
_MASK_TYPE = re.compile(r"u?int\d+\[[^,]+, [^,]+(, 1)?\]")


def check_image_steps(
    plan: Plan, steps: Sequence[Any], inputs: _Names, outputs: _Names, has_roles: bool = False
) -> None:
    """Checks the `steps` of a map that is about to be added to `plan`.

    If it gives its columns roles, `inputs` are only the images.
    """
    followed: Sequence[str | None] = inputs or (None,)
    steps = flattened(steps)
    is_function = [not isinstance(step, Transform) for step in steps]
    for index, step in enumerate(steps):
        if not isinstance(step, (*_OF_ONE_IMAGE, vision.Normalize, vision.HWC2CHW)):
            continue
        follows_function = any(is_function[:index])
        columns = (outputs or inputs) if follows_function else inputs
        if not has_roles and _may_blend(step):
            if columns and len(columns) > 1:
                raise _would_blend(step, columns)
            if inputs and not follows_function and _may_be_mask(inputs[0], plan.node.columns or {}):
                raise _would_blend(step, inputs[:1])
        if not has_roles and isinstance(step, Recoloring) and columns and len(columns) > 1:
            raise ValueError(
                f"{step} would recolour all of {columns}, which ruins a mask: give each column its "
                f"role, as in {_ROLES_EXAMPLE}"
            )
        for column in followed:
            if isinstance(step, _OF_ONE_IMAGE) and plan.node.batch_depth > 0:
                lasts = _last_steps(plan, column, steps[:index], lambda s: isinstance(s, Transform))
                if _BATCH in lasts:
                    raise ValueError(f"{step} takes one image, and not a batch: batch last")
            for last in _last_steps(plan, column, steps[:index], _keeps_layout):
                _check_layout(step, last)
            for last in _last_steps(plan, column, steps[:index], _keeps_scale):
                _check_scale(step, last)


def _may_blend(step: Transform) -> bool:
    return isinstance(step, _RESIZES) and not step._states_interpolation()


def _would_blend(step: Transform, columns: object) -> ValueError:
    return ValueError(
        f"{step} would blend the values of {columns}, which makes up classes in a mask: give each "
        f"column its role, as in {_ROLES_EXAMPLE}. Or pass interpolation='nearest' if one is a "
        "mask, or interpolation='bilinear' if all are photos"
    )


def _may_be_mask(column: str, types: dict[str, str]) -> bool:
    """One channel of integers beside another image may be a grey photo, or a mask of classes."""
    others = [kind for name, kind in types.items() if name != column and kind]
    return bool(_MASK_TYPE.fullmatch(types.get(column) or "")) and any("," in k for k in others)


def check_paired(steps: Sequence[Plan]) -> None:
    """Checks zipped maps that draw alike, as those of an image and its mask do."""
    for step in (step for plan in steps for step in flattened(plan.transforms)):
        if _may_blend(step):
            raise _would_blend(step, "the zipped columns")


def _check_layout(step: Transform, last: object) -> None:
    """`last` is the latest step that tells where the image has its channels."""
    are_first = isinstance(last, vision.HWC2CHW | vision.Normalize)
    if isinstance(step, vision.RandomErasing) or not (are_first or isinstance(last, vision.Decode)):
        return
    if isinstance(step, vision.Normalize):
        if step._has_channels() and step._channels_first() != are_first:
            raise ValueError(
                f"after {last} the channels come {'first' if are_first else 'last'}: "
                f"pass channels_first={are_first} to Normalize"
            )
    elif are_first and isinstance(step, vision.HWC2CHW):
        raise ValueError(f"after {last} the channels come first already: remove the next {step}")
    elif are_first:
        raise ValueError(
            f"after {last} the channels come first, and {step} needs them last: "
            "crop, flip and resize first, and end with Normalize and HWC2CHW()"
        )


def _check_scale(step: Transform, last: object) -> None:
    """Decoded pixels go up to 255, even once a cast has hidden that they were uint8."""
    if isinstance(step, vision.Normalize) and isinstance(last, vision.Decode) and last._gives_rgb():
        _core.check_takes_pixels(step._native)


def _keeps_layout(step: object) -> bool:
    if isinstance(step, vision.Normalize):
        return not (step._has_channels() and step._channels_first())
    return step is _BATCH or isinstance(step, (*_OF_ONE_IMAGE, Chance, Cast))


def _keeps_scale(step: object) -> bool:
    return step is _BATCH or isinstance(step, (*_OF_ONE_IMAGE, Chance, Cast, vision.HWC2CHW))


def _last_steps(
    plan: Plan, column: str | None, steps: Sequence[Any], passes_over: Callable[[object], bool]
) -> Iterator[object]:
    """Follows a column back through `steps` and `plan`, to the last step not to be passed over.

    It gives one for each input of a join, and none where it loses track. A `column` of None is the
    only one that there is.
    """
    pending, seen = [(plan, column, steps)], set()
    while pending:
        plan, column, steps = pending.pop()
        if telling := [step for step in steps if not passes_over(step)]:
            yield telling[-1]
        elif (plan, column) not in seen:
            seen.add((plan, column))
            pending += _origins(plan, column)


def _origins(plan: Plan, column: str | None) -> list[tuple[Plan, str | None, Sequence[Any]]]:
    """Each input that the column comes from, its name there, and the steps that it takes since."""
    node, transforms = plan.node, plan.transforms
    column = column or next(iter(node.columns or ()), None)
    behind = node.columns_behind(column) if column and column not in node.filler_masks else None
    if behind == []:
        holders = [p for p in plan.inputs if column in (p.node.columns or [column])]
        return [(p, column, [_BATCH] * (node.batch_depth > p.node.batch_depth)) for p in holders]
    if node.runs_function or not plan.inputs or (column and behind is None and not transforms):
        return []
    names: Sequence[str | None] = [column] if column in (behind or ()) else behind or [None]
    return [(below, name, transforms) for below in plan.inputs for name in names]
