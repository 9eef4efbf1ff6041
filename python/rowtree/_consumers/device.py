"""Queues of batches on a device."""

from __future__ import annotations

import sys

from rowtree import _core
from rowtree._base import check
from rowtree._consumers.run import Run
from rowtree._pipeline.plan import Plan


class DeviceQueue(Run, _core.ToDevice):
    """Dicts of `DeviceArray`, or of `Ragged` with two of them, which a thread keeps ready.

    It has all of an iterator's calls. They count the batches delivered, and not those sent.
    """

    def __init__(
        self,
        plan: Plan,
        device: object,
        epochs: int | None,
        start_epoch: int,
        depth: int,
        start: int = 0,
    ) -> None:
        span = self._set_up(plan, epochs, start_epoch)
        super().__init__(plan.node, *span, _name_of(device), check.integer("depth", depth))
        self._start_at(start)

    def send(self) -> None:
        """Starts the sender, and returns at once. The first `next` does so too."""
        self._send()

    def stop(self) -> None:
        """Pauses a sender that has started. The batches in the queue can still be read.

        Reading past them raises in this thread, and in any other waits for `resume`.
        """
        self._stop()

    def resume(self) -> None:
        """Lets a stopped sender go on. No batch is lost or repeated."""
        self._continue()

    def data_info(self) -> dict[str, tuple[str, tuple[int | None, ...]]]:
        """Each column's dtype and shape in the next batch, or in the last if none is left.

        It waits for that batch, and leaves it in the queue. The sender must have started.
        """
        info = self._data_info().items()
        return {name: (dtype, check.public_shape(shape)) for name, (dtype, shape) in info}


def _name_of(device: object) -> str:
    name = str(device)  # The text of a torch or JAX device is its name.
    # torch may put off telling the driver of its current device, so it is asked first.
    cuda = sys.modules.get("torch.cuda")
    if name == "cuda" and cuda and cuda.is_initialized():
        return f"cuda:{cuda.current_device()}"
    return name
