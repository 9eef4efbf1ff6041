"""Native transforms of sound. Pass one to `Dataset.map`, or call it on a file's bytes."""

from __future__ import annotations

from rowtree import _core
from rowtree._base import check
from rowtree._pipeline.transform import FileDecoder as _FileDecoder

__all__ = ["Decode"]


class Decode(_FileDecoder):
    """Decodes a WAV, FLAC, Ogg or MP3 file to float32, with full scale at 1.

    One channel has the shape `[samples]`, and several have `[channels, samples]`.

    Args:
        sample_rate: Resamples to this many samples a second. By default each file keeps its own.
        mono: Takes the mean of the channels.
        max_samples: A sound with more samples than this, in all its channels, is refused.
    """

    def __init__(
        self,
        sample_rate: int | None = None,
        mono: bool = False,
        *,
        max_samples: int = _core.MAX_SAMPLES,
    ) -> None:
        super().__init__(
            "decode_sound",
            check.optional_integer("sample_rate", sample_rate),
            check.flag("mono", mono),
            check.integer("max_samples", max_samples),
        )
