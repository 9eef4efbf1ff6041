"""Turning many texts into one array of ids, for `text.Tokenizer`."""

from __future__ import annotations

import array
from typing import Any

import numpy as np

from rowtree._text.backend import Backend


class Encoder:
    """Takes an array of texts. Returns the ids of all of them end to end, and how many each has."""

    def __init__(self, backend: Backend, bos: int | None, eos: int | None) -> None:
        self._backend = backend
        self._bos = self._eos = None
        if bos is None and eos is None:
            return
        if backend.pads():
            raise ValueError(
                "the tokenizer pads its rows, so bos and eos would go around the padding: turn its "
                "padding off, and use pack or padded_batch"
            )
        self._bos = None if self._adds(bos, at=0) else bos
        self._eos = None if self._adds(eos, at=-1) else eos

    def digest(self) -> int | None:
        return self._backend.digest(bos=self._bos, eos=self._eos)

    def __call__(self, texts: Any) -> tuple[Any, Any]:
        rows = self._encode(texts.tolist())
        # Rows of one length may have been padded to the longest, and none may depend on another.
        # A length that the empty text has too is the same in any company.
        lengths = set(map(len, rows))
        if len(rows) > 1 and len(lengths) == 1 and lengths != {len(self._encode([""])[0])}:
            rows = [self._encode([text])[0] for text in texts]
        before = [] if self._bos is None else [np.array([self._bos])]
        after = [] if self._eos is None else [np.array([self._eos])]
        parts = [part for row in rows for part in (*before, row, *after)]
        ids = np.concatenate(parts, dtype=np.int32) if parts else np.empty(0, np.int32)
        return ids, np.fromiter(map(len, rows), np.int64) + len(before + after)

    def _encode(self, texts: list[str]) -> list[Any]:
        encodings = self._backend.encode(texts)
        if encodings and hasattr(encodings[0], "ids_dlpack"):  # This makes no Python integers.
            return [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        return [array.array("I", encoding.ids) for encoding in encodings]

    def _adds(self, token: int | None, at: int) -> bool:
        """Whether the tokenizer itself puts `token` at that end of every text."""
        return token in self._encode([""])[0].tolist() and self._encode(["a"])[0][at] == token
