"""Turning a chat into the ids and the labels that a language model is tuned on."""

from __future__ import annotations

import bisect
import copy
import datetime
import inspect
import json
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from rowtree._base import check
from rowtree._pipeline.user_code import RowFunction
from rowtree._text.backend import Backend, is_transformers
from rowtree._text.template import Messages, Rendered, Template, reads_clock, with_date

IGNORED = -100  # The label that torch's cross entropy leaves out.
_OTHER_ROLES = {"system", "developer", "user", "tool"}


class Chat(RowFunction):
    """Turns a chat into int32 `input_ids`, and `labels` that are -100 but for the assistant.

    `ds.map(Chat(tokenizer))` replaces the column `messages`, and `tools` if there is one. For other
    names, pass them as the map's inputs. The ids are those of `apply_chat_template`.

    Args:
        tokenizer: A tokenizer of `transformers`. Later changes to it have no effect.
        chat_template: A template to use in place of the tokenizer's, or the name of one of its own.
        tools: The tools of each chat that has none of its own.
        date: The day for a template that writes today's date. By default it is today.
        variables: What else the template reads, such as `enable_thinking`.
    """

    __module__ = "rowtree.text"
    outputs = ("input_ids", "labels")
    _drops_nulls = False

    def __init__(
        self,
        tokenizer: Any,
        *,
        chat_template: str | None = None,
        tools: list[Any] | None = None,
        date: datetime.date | str | None = None,
        **variables: Any,
    ) -> None:
        if not is_transformers(tokenizer) or not hasattr(tokenizer, "backend_tokenizer"):
            wanted = "a fast tokenizer of transformers, as AutoTokenizer.from_pretrained returns"
            raise check.wrong_type("tokenizer", wanted, tokenizer)
        options = inspect.signature(tokenizer.apply_chat_template).parameters
        if taken := sorted(variables.keys() & options.keys() - {"documents"}):
            raise TypeError(f"Chat takes no {taken[0]}=: it encodes each chat whole, as it is")
        self._tokenizer = copy.deepcopy(tokenizer)
        self._backend = Backend(tokenizer.backend_tokenizer, False, tokenizer.split_special_tokens)
        own = self._backend.tokenizer
        own.no_padding()
        own.no_truncation()
        own.post_processor = None  # It would add no ids, but may trim offsets.
        self._tools = None if tools is None else [_schema_of(tool) for tool in tools]
        self._variables = copy.deepcopy(variables)

        day, sources = _day_of(date), _sources_of(tokenizer, chat_template)
        # A state names its steps, so one of another day is refused with the date to pass.
        self.__name__ = f"Chat(date='{day}')" if any(map(reads_clock, sources)) else "Chat"
        self._sources = [with_date(source, day) for source in sources]
        self._plain, self._with_tools = (
            Template(self._tokenizer, source, self._variables) for source in self._sources
        )
        self._plain.examine(None)
        self._with_tools.examine(None if sources[0] == sources[1] else self._tools or [])

    def __repr__(self) -> str:
        return self.__name__

    def for_merged_records(self) -> Chat:
        chat = copy.copy(self)
        chat._drops_nulls = True
        return chat

    def digest(self) -> int | None:
        """For saved states: a checksum of all that decides the ids and the labels."""
        given = [self._sources, self._tools, sorted(self._variables.items())]
        tokens = sorted(self._tokenizer.special_tokens_map.items())
        return self._backend.digest(chat=json.dumps([given, tokens], default=str))

    def __call__(self, chat: Any, tools: Any = None) -> Any:
        """Takes a row and returns a row, or takes messages and returns `(input_ids, labels)`."""
        if not isinstance(chat, Mapping):
            return self._encode(chat, tools)
        if "messages" not in chat:
            raise ValueError(
                f"the row has no column 'messages', only {list(chat)}: name the column of chats, "
                "as in ds.map(chat, 'conversation')"
            )
        rest = {name: value for name, value in chat.items() if name not in ("messages", "tools")}
        made = dict(
            zip(self.outputs, self._encode(chat["messages"], chat.get("tools")), strict=True)
        )
        return made | {name: value for name, value in rest.items() if name not in made}

    def _encode(self, messages: Any, tools: Any) -> tuple[Any, Any]:
        if self._drops_nulls:
            messages, tools = _without_null_fields(messages), _without_null_fields(tools)
        messages, tools = _checked(_listed("messages", messages)), _listed("tools", tools)
        tools = self._tools if tools is None else tools
        rendered = (self._plain if tools is None else self._with_tools).render(messages, tools)
        (encoding,) = self._backend.encode([rendered.text], offsets=True)
        if getattr(self._tokenizer, "sanitize_control_tokens", False):
            self._check_sanitized(messages, tools, encoding.ids)
        ids = np.array(encoding.ids, np.int32)
        labels = np.full_like(ids, IGNORED)
        for turn in _tokens_of(rendered, encoding.offsets):
            labels[turn] = ids[turn]
        return ids, labels

    def _check_sanitized(self, messages: Messages, tools: Any, ids: list[int]) -> None:
        """transformers gives no offsets for the ids of a chat that it has to sanitize."""
        source = self._sources[tools is not None]
        if ids != self._tokenizer.apply_chat_template(
            messages, tools, chat_template=source, return_dict=False, **self._variables
        ):
            raise ValueError(
                "a message spells a control token, which this tokenizer is set to sanitize: pass "
                "on_error='skip' to leave such chats out"
            )


def _tokens_of(rendered: Rendered, offsets: list[tuple[int, int]]) -> list[slice]:
    """Returns the tokens that overlap each turn."""
    text, turns = rendered
    found = []
    for start, end in turns:
        first = bisect.bisect_right(offsets, start, key=operator.itemgetter(1))
        stop = bisect.bisect_left(offsets, end, key=operator.itemgetter(0))
        # A token of another's text may have taken in the white space at an edge of the turn.
        if first < stop and _only_borders(text, offsets[first], start, end):
            first += 1
        if first < stop and _only_borders(text, offsets[stop - 1], start, end):
            stop -= 1
        found.append(slice(first, stop))
    return found


def _only_borders(text: str, token: tuple[int, int], start: int, end: int) -> bool:
    inside = text[max(token[0], start) : min(token[1], end)]
    return not inside.strip() and bool(text[token[0] : token[1]].strip())


def _without_null_fields(value: Any) -> Any:
    """Templates may read a message's `content` even if it is None, so that stays."""
    if isinstance(value, list):
        return list(map(_without_null_fields, value))
    if not isinstance(value, dict):
        return value
    kept = "content" if "role" in value else None
    return {k: _without_null_fields(v) for k, v in value.items() if v is not None or k == kept}


def _listed(name: str, value: Any) -> Any:
    """Many datasets store these as JSON text, since Parquet would give all records all fields."""
    if isinstance(value, str):
        try:
            value = json.loads(value) if value else None
        except json.JSONDecodeError:
            raise check.wrong_type(name, "a list of dicts, or its JSON", value) from None
    if isinstance(value, np.ndarray | tuple):
        value = list(value)
    if value is not None and not isinstance(value, list):
        raise check.wrong_type(name, "a list of dicts", value)
    return value


def _checked(messages: Any) -> Messages:
    if not messages:
        raise ValueError("the chat has no messages: pass on_error='skip' to leave such rows out")
    for message in messages:
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise check.wrong_type("each message", "a dict with a 'role'", message)
    roles = {message["role"] for message in messages}
    if "assistant" not in roles and (unknown := sorted(roles - _OTHER_ROLES)):
        raise ValueError(
            f"the chat has the roles {unknown} but no 'assistant', so nothing would be learned: "
            "rename the model's role"
        )
    return list(messages)


def _sources_of(tokenizer: Any, chat_template: str | None) -> list[str]:
    """Returns the templates for chats without tools and with them."""
    if chat_template is not None:
        check.text("chat_template", chat_template)
    elif tokenizer.chat_template is None:
        raise ValueError(
            "the tokenizer has no chat template: pass chat_template=, or use the tokenizer of the "
            "model's instruction-tuned version"
        )
    choose = tokenizer.get_chat_template
    return [choose(chat_template, tools=None), choose(chat_template, tools=[])]


def _day_of(date: datetime.date | str | None) -> datetime.date:
    if date is None:
        return datetime.date.today()
    if isinstance(date, datetime.date):
        return datetime.date(date.year, date.month, date.day)
    return datetime.date.fromisoformat(check.text("date", date))


def _schema_of(tool: Any) -> Any:
    from transformers.utils import get_json_schema  # type: ignore[import-not-found]

    return get_json_schema(tool) if callable(tool) else copy.deepcopy(tool)
