"""Native transforms of text, for `map`. Each can also be called on a value."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from rowtree import _args
from rowtree._transform import Transform as _Transform
from rowtree._vocab import Vocab as _Vocab

__all__ = ["Lookup", "Ngram", "Tokenizer", "WhitespaceTokenizer"]


class WhitespaceTokenizer(_Transform):
    """Splits a text at runs of Unicode white space, as `str.split` does."""

    def __init__(self) -> None:
        super().__init__("whitespace_tokenizer")


class Lookup(_Transform):
    """Gives each token's int32 id, in the same shape.

    A token that is not in `vocab` gets the id of the token `unknown`, or else is an error.
    """

    def __init__(self, vocab: _Vocab, unknown: str | None = None) -> None:
        if not isinstance(vocab, _Vocab):
            raise _args.wrong_type("vocab", "an rt.Vocab", vocab)
        token = None if unknown is None else _args.text("unknown", unknown)
        super().__init__("lookup", vocab, token)


class Ngram(_Transform):
    """Joins each `n` neighbours: `Ngram(2)(["a", "b", "c"])` gives `["a b", "b c"]`.

    With a list of sizes, those of the first size come first. Too few tokens give none. A pad is
    `(token, width)`: that many copies at one end, of which `n - 1` are used at most.
    """

    def __init__(
        self,
        n: int | Iterable[int],
        *,
        left_pad: tuple[str, int] = ("", 0),
        right_pad: tuple[str, int] = ("", 0),
        separator: str = " ",
    ) -> None:
        sizes = _args.ordered("n", "a size or a list of them", n) if np.iterable(n) else [n]
        super().__init__(
            "ngram",
            [_args.integer("n", size) for size in sizes],
            _pad("left_pad", left_pad),
            _pad("right_pad", right_pad),
            _args.text("separator", separator),
        )


class Tokenizer(_Transform):
    """Gives the int32 ids that a Hugging Face `tokenizers.Tokenizer` makes of a text.

    It encodes a chunk of rows in each call, with the settings that the tokenizer has now. Each row
    gets the ids that it would get alone, so to pad to the longest, use `padded_batch`.
    """

    def __init__(self, hf_tokenizer: Any, *, add_special_tokens: bool = True) -> None:
        special = _args.flag("add_special_tokens", add_special_tokens)
        super().__init__("foreign_tokenizer", _Encoder(hf_tokenizer, special))


class _Encoder:
    def __init__(self, tokenizer: Any, add_special_tokens: bool) -> None:
        # From version 1.0 on, only a compiled tokenizer encodes.
        frozen = tokenizer.compile() if hasattr(tokenizer, "compile") else copy.deepcopy(tokenizer)
        if not hasattr(frozen, "encode_batch"):
            raise _args.wrong_type("hf_tokenizer", "a tokenizers.Tokenizer", tokenizer)
        self._tokenizer = frozen
        self._add_special_tokens = add_special_tokens

    def _encode(self, texts: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=self._add_special_tokens)
        return [encoding.ids for encoding in encodings]

    def __call__(self, texts: Any) -> tuple[Any, Any]:
        rows = self._encode(texts.tolist())
        # Rows of one length may have been padded to the longest, and none may depend on another.
        # A length that the empty text has too is the same in any company.
        lengths = set(map(len, rows))
        if len(rows) > 1 and len(lengths) == 1 and lengths != {len(self._encode([""])[0])}:
            rows = [self._encode([text])[0] for text in texts]
        ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return ids, np.fromiter(map(len, rows), np.int64)


def _pad(name: str, pad: Any) -> tuple[str, int]:
    if not isinstance(pad, tuple | list) or len(pad) != 2:
        raise _args.wrong_type(name, "(token, width)", pad)
    return _args.text(f"the token of {name}", pad[0]), _args.integer(f"the width of {name}", pad[1])
