"""One face for the tokenizers of `tokenizers` 0.x and 1.0, and of `transformers`."""

from __future__ import annotations

import copy
import json
import zlib
from typing import Any, NamedTuple

from rowtree._base import check

_SAMPLE = "A Naïve  sample,\tof 12345 'words':\n数据."  # It shows how a tokenizer normalizes.


class Backend:
    """A private copy of a tokenizer, with the options to call it with."""

    def __init__(self, tokenizer: Any, add_special: bool, encode_special: bool | None) -> None:
        if is_transformers(tokenizer):
            if encode_special is None:
                encode_special = bool(getattr(tokenizer, "split_special_tokens", False))
            tokenizer, frozen = _from_transformers(tokenizer)
        elif hasattr(tokenizer, "compile"):  # From version 1.0 on, only a compiled one encodes.
            frozen = tokenizer.compile()
        else:
            frozen = copy.deepcopy(tokenizer)
        if not hasattr(frozen, "encode_batch"):
            wanted = "a tokenizers.Tokenizer or a tokenizer of transformers"
            raise check.wrong_type("hf_tokenizer", wanted, tokenizer)
        options = {"add_special_tokens": add_special}
        settings = {name: getattr(owner, name) for owner, name in _unsaved_settings(tokenizer)}
        if encode_special is not None:  # From version 1.0 on, it is an option of each call.
            holder = settings if "encode_special_tokens" in settings else options
            holder["encode_special_tokens"] = encode_special
        self.__setstate__((frozen, options, settings))

    def __getstate__(self) -> tuple[Any, ...]:
        return self.tokenizer, self._options, self._settings

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.tokenizer, self._options, self._settings = state
        for owner, name in _unsaved_settings(self.tokenizer):
            setattr(owner, name, self._settings[name])

    def encode(self, texts: list[str], offsets: bool = False) -> list[Any]:
        """Returns the library's encodings. Version 0.x is faster if it need not track offsets."""
        if not offsets and hasattr(self.tokenizer, "encode_batch_fast"):
            return list(self.tokenizer.encode_batch_fast(texts, **self._options))
        return list(self.tokenizer.encode_batch(texts, **self._options))

    def pads(self) -> bool:
        if hasattr(self.tokenizer, "padding"):
            return self.tokenizer.padding is not None
        return "padding" in (self._described() or {})

    def digest(self, **more: Any) -> int | None:
        """For saved states: a checksum of all that decides the ids, and of `more`."""
        if (described := self._described()) is None:
            return None
        described |= {"version": None, "decoder": None, **self._options, **self._settings, **more}
        return zlib.crc32(json.dumps(_without_unset(described), sort_keys=True).encode())

    def _described(self) -> dict[str, Any] | None:
        tokenizer = _unwrapped(self.tokenizer)
        if hasattr(tokenizer, "to_str"):
            text = tokenizer.to_str()
        elif type(tokenizer).__name__ == "CompiledTokenizer":
            (text,) = tokenizer.__reduce__()[1]
        else:
            return None
        # Later versions of the library add fields, which are mostly off.
        return dict(json.loads(text, object_hook=_without_unset))


class _Encoding(NamedTuple):
    ids: list[int]


class _InPython:
    """A tokenizer of `transformers` that does some of its work in Python, as ByT5's does."""

    padding = None

    def __init__(self, tokenizer: Any) -> None:
        self._wrapped = copy.deepcopy(tokenizer)

    def encode_batch(
        self, texts: list[str], add_special_tokens: bool, encode_special_tokens: bool
    ) -> list[_Encoding]:
        options = {"add_special_tokens": add_special_tokens, "verbose": False}
        if encode_special_tokens or getattr(self._wrapped, "split_special_tokens", False):
            options["split_special_tokens"] = encode_special_tokens
        return [_Encoding(self._wrapped(text, **options)["input_ids"]) for text in texts]

    def to_str(self) -> str:
        vocab, sample = self._wrapped.get_vocab(), self._wrapped(_SAMPLE)["input_ids"]
        return json.dumps({"vocab": vocab, "sample": sample})


def is_transformers(tokenizer: Any) -> bool:
    return any(base.__name__ == "PreTrainedTokenizerBase" for base in type(tokenizer).__mro__)


def _from_transformers(tokenizer: Any) -> tuple[Any, Any]:
    """Returns what does the work of `tokenizer(text)`, and a copy that does just the same."""
    # A model's own class may change the text or the ids, as Code Llama's does for infilling.
    methods = (getattr(tokenizer, name, None) for name in ("__call__", "_encode_plus"))
    if not hasattr(tokenizer, "backend_tokenizer") or not all(
        method and method.__module__.startswith("transformers.tokenization_") for method in methods
    ):
        wrapper = _InPython(tokenizer)
        return wrapper, wrapper
    # Each call sets these two anew, so the backend has those of the last call.
    frozen = copy.deepcopy(tokenizer.backend_tokenizer)
    frozen.no_padding()
    frozen.no_truncation()
    return tokenizer.backend_tokenizer, frozen


def _unwrapped(tokenizer: Any) -> Any:
    """The classes of `tokenizers.implementations` each wrap a `tokenizers.Tokenizer`."""
    return getattr(tokenizer, "_tokenizer", tokenizer)


def _unsaved_settings(tokenizer: Any) -> list[tuple[Any, str]]:
    """The attributes that version 0.x leaves out of its JSON, and so of copies and pickles."""
    inner = _unwrapped(tokenizer)
    model = getattr(inner, "model", None)
    places = [(inner, "encode_special_tokens"), (model, "alpha"), (model, "nbest_size")]
    return [(owner, name) for owner, name in places if hasattr(owner, name)]


def _without_unset(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None and value is not False}
