"""Transforms of text. Pass one to `Dataset.map`, or call it on a value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from rowtree._base import check
from rowtree._pipeline.transform import Transform as _Transform
from rowtree._text.backend import Backend as _Backend
from rowtree._text.chat import Chat
from rowtree._text.encoder import Encoder as _Encoder
from rowtree._vocab import Vocab as _Vocab

__all__ = ["Chat", "Lookup", "Ngram", "Tokenizer", "WhitespaceTokenizer"]


class WhitespaceTokenizer(_Transform):
    """Splits a text at runs of Unicode white space, as `str.split` does."""

    def __init__(self) -> None:
        super().__init__("whitespace_tokenizer")


class Lookup(_Transform):
    """Replaces each token by its int32 id in `vocab`, and keeps the shape.

    A token that is not in `vocab` gets the id of the token `unknown`. Without `unknown`, it is an
    error.
    """

    def __init__(self, vocab: _Vocab, unknown: str | None = None) -> None:
        if not isinstance(vocab, _Vocab):
            raise check.wrong_type("vocab", "an rt.Vocab", vocab)
        token = None if unknown is None else check.text("unknown", unknown)
        super().__init__("lookup", vocab, token)


class Ngram(_Transform):
    """Joins every run of `n` tokens: `Ngram(2)(["a", "b", "c"])` gives `["a b", "b c"]`.

    If `n` is a list of sizes, the n-grams of each size follow one another. Fewer than `n` tokens
    give no n-gram. A pad is `(token, width)`, and adds `width` copies of the token at that end, but
    at most `n - 1`.
    """

    def __init__(
        self,
        n: int | Iterable[int],
        *,
        left_pad: tuple[str, int] = ("", 0),
        right_pad: tuple[str, int] = ("", 0),
        separator: str = " ",
    ) -> None:
        sizes = check.ordered("n", "a size or a list of them", n) if np.iterable(n) else [n]
        super().__init__(
            "ngram",
            [check.integer("n", size) for size in sizes],
            _pad("left_pad", left_pad),
            _pad("right_pad", right_pad),
            check.text("separator", separator),
        )


class Tokenizer(_Transform):
    """Gives the int32 ids that a tokenizer of `tokenizers` or `transformers` makes of a text.

    The transform copies the tokenizer's settings, so later changes to them have no effect. Each row
    gets the ids that it would get alone. To pad rows to the longest in a batch, use `padded_batch`.

    Args:
        bos, eos: Ids to put before and after each text, unless the tokenizer puts them there.
        encode_special_tokens: Encodes the spelling of a special token as ordinary text. By default
            the tokenizer decides, though version 1.0 of `tokenizers` has no such setting.
    """

    def __init__(
        self,
        hf_tokenizer: Any,
        *,
        bos: int | None = None,
        eos: int | None = None,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> None:
        ends = _token_id("bos", bos), _token_id("eos", eos)
        special = check.flag("add_special_tokens", add_special_tokens)
        if encode_special_tokens is not None:
            encode_special_tokens = check.flag("encode_special_tokens", encode_special_tokens)
        backend = _Backend(hf_tokenizer, special, encode_special_tokens)
        super().__init__("foreign_tokenizer", _Encoder(backend, *ends))


def _token_id(name: str, value: Any) -> int | None:
    token = check.optional_integer(name, value, least=0)
    if token is not None and token >= 2**31:
        raise ValueError(f"{name} must be an id that fits in int32, not {token}")
    return token


def _pad(name: str, pad: Any) -> tuple[str, int]:
    if not isinstance(pad, tuple | list) or len(pad) != 2:
        raise check.wrong_type(name, "(token, width)", pad)
    return check.text(f"the token of {name}", pad[0]), check.integer(f"the width of {name}", pad[1])
