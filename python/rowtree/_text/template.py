"""Rendering a chat, and finding the assistant's turns in the text.

A second copy of the template writes marks among its text. If the template has `generation` blocks,
the marks surround those. Otherwise they say which message each loop is at, and a turn is what the
template writes for an assistant's message, less the header that would prompt it. Searching the
text instead would be misled by what messages quote, and comparing it with the text of a shorter
chat would fail for the many templates that write the last turn differently.
"""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

Messages: TypeAlias = list[dict[str, Any]]
Span: TypeAlias = tuple[int, int]

# Unicode reserves these characters for a program's internal use.
_OPEN, _CLOSE, _ASSISTANT, _OTHER = "\ufde0", "\ufde1", "\ufde2", "\ufde3"
_MARK = re.compile(f"([{_OPEN}-{_OTHER}])")

_TAG = re.compile(
    r"\{#.*?#\}|\{%(?P<left>[-+]?)\s*(?P<name>\w+)(?P<rest>.*?)(?P<right>[-+]?)%\}", re.S
)
_CLOCK = re.compile(r"""strftime_now\(\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*\)""")
_PIECE = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\w+|.", re.S)  # A header is matched in whole pieces.

_ASKED, _ANSWERED = "Zq7asked", "Xk4answered"  # Texts that no template writes by itself.
_REMEDY = (
    "pass a chat_template= that has {% generation %} and {% endgeneration %} around what the "
    "assistant writes"
)


class Rendered(NamedTuple):
    text: str
    turns: list[Span]


class Template:
    """One of a tokenizer's chat templates. It is refused if its turns cannot be found."""

    def __init__(self, tokenizer: Any, source: str, variables: Mapping[str, Any]) -> None:
        self._tokenizer, self._source, self._variables = tokenizer, source, variables
        self._has_blocks = any(tag["name"] == "generation" for tag in _TAG.finditer(source))
        self._marked = _mark_blocks(source) if self._has_blocks else _mark_loops(source)
        self._header = self._trailer = ""

    def examine(self, tools: Any) -> None:
        """Learns from a sample chat what surrounds a turn, and checks that turns are found."""
        if self._has_blocks:
            return
        exchange = [
            {"role": "user", "content": _ASKED},
            {"role": "assistant", "content": _ANSWERED},
        ]
        text, spans = self._render_marked(exchange * 2, tools)
        written = [text[start:end] for start, end in spans]
        if [(part.count(_ASKED), part.count(_ANSWERED)) for part in written] != [(0, 1)] * 2:
            raise _refusal("it does not write the messages one by one, in a loop")
        self._header, _, closing = written[0].partition(_ANSWERED)
        eos = self._tokenizer.eos_token or _CLOSE
        if not closing or (closing.isspace() and text.startswith(eos, spans[0][1])):
            raise _refusal("it writes nothing with an assistant's message that ends the turn")
        # Some templates go on after the end of a turn, and begin the next one.
        self._trailer = closing.partition(eos)[2].lstrip()

    def render(self, messages: Messages, tools: Any) -> Rendered:
        text, spans = self._render_marked(messages, tools)
        if any(message.get("tool_calls") or message["role"] == "tool" for message in messages):
            self._check_tools(messages, tools)
        if self._has_blocks:
            return Rendered(text, spans)
        if not spans and any(message["role"] == "assistant" for message in messages):
            raise _refusal("it writes nothing for this chat's assistant")
        headers = [_PIECE.findall(header) for header in self._headers(messages, tools)]
        turns = []
        for start, end in spans:
            start += max(_matched(header, text, start, end) for header in headers)
            turns.append(
                (start, end - len(self._trailer) * text.endswith(self._trailer, start, end))
            )
        return Rendered(text, turns)

    def _headers(self, messages: Messages, tools: Any) -> Iterator[str]:
        """Yields the prompts for the assistant, which may depend on the role that spoke before."""
        seen = set()
        for index, message in enumerate(messages):
            if message["role"] != "assistant":
                continue
            before = messages[:index] or [{"role": "user", "content": _ASKED}]
            if before[-1]["role"] not in seen:
                seen.add(before[-1]["role"])
                plain = self._apply(self._source, before, tools)
                prompted = self._apply(self._source, before, tools, prompt=True)
                yield self._header if plain == prompted else _added(plain, prompted)

    def _check_tools(self, messages: Messages, tools: Any) -> None:
        """Renders the chat with known texts for its calls and results, to see where those go."""
        text, spans = self._render_marked([_with_known_texts(one) for one in messages], tools)
        if any(message.get("tool_calls") for message in messages) and _ANSWERED not in text:
            raise ValueError(
                "the chat template leaves out this chat's tool_calls: pass a chat_template= that "
                "writes them, or on_error='skip' to leave such chats out"
            )
        if not self._has_blocks and any(_ASKED in text[start:end] for start, end in spans):
            raise _refusal("it writes a tool's result as a part of the assistant's message")

    def _render_marked(self, messages: Messages, tools: Any) -> Rendered:
        text = self._apply(self._source, messages, tools)
        parts = _MARK.split(self._apply(self._marked, messages, tools))
        if "".join(parts[::2]) != text:
            if _MARK.search(text):
                raise ValueError("the chat holds a noncharacter from U+FDE0 to U+FDE3: remove it")
            raise _refusal("it changes the text of a message after it has written it")
        return Rendered(text, _spans(parts))

    def _apply(self, source: str, messages: Messages, tools: Any, prompt: bool = False) -> str:
        options = {"chat_template": source, "add_generation_prompt": prompt, "tokenize": False}
        return str(
            self._tokenizer.apply_chat_template(messages, tools, **options, **self._variables)
        )


def reads_clock(source: str) -> bool:
    return "strftime_now(" in source


def with_date(source: str, date: datetime.date) -> str:
    """Returns the template with `date` wherever it would ask for the time."""

    def literal(call: re.Match[str]) -> str:
        return json.dumps(date.strftime(call[1] or call[2] or ""), ensure_ascii=False)

    dated = _CLOCK.sub(literal, source)
    if any(reads_clock(part) for part in re.split(r"\{#.*?#\}", dated, flags=re.S)):
        raise ValueError(
            "the chat template reads the clock, so a resumed run would differ: pass a "
            "chat_template= that gives strftime_now its format as a plain string"
        )
    return dated


def _refusal(reason: str) -> ValueError:
    return ValueError(
        f"cannot find the assistant's turns with this chat template, since {reason}: {_REMEDY}"
    )


def _before(tag: re.Match[str], mark: str) -> str:
    """Returns a block that writes `mark`, and strips the white space before it as `tag` would."""
    return f"{{%{tag['left']} if true %}}{mark}{{% endif %}}"


def _after(tag: re.Match[str], mark: str) -> str:
    return f"{{% if true %}}{mark}{{% endif {tag['right']}%}}"


def _mark_blocks(source: str) -> str:
    def marked(tag: re.Match[str]) -> str:
        if tag["name"] == "generation":
            return tag[0] + _after(tag, _OPEN + _ASSISTANT)
        return _before(tag, _CLOSE) + tag[0] if tag["name"] == "endgeneration" else tag[0]

    return _TAG.sub(marked, source)


def _mark_loops(source: str) -> str:
    """Marks the loops that write straight to the text. Others' output may be tested or trimmed."""
    captures = 0

    def marked(tag: re.Match[str]) -> str:
        nonlocal captures
        name, rest = tag["name"], tag["rest"]
        if name in ("macro", "call", "filter") or (name == "set" and "=" not in rest.split("|")[0]):
            captures += 1
        elif name in ("endmacro", "endcall", "endfilter", "endset"):
            captures -= 1
        elif name == "for" and not captures:
            item = re.findall(r"\w+", re.split(r"\bin\b", rest)[0])[-1]
            role = (
                f"{{% if {item} is mapping and {item}.role is defined %}}"
                f"{{{{ '{_ASSISTANT}' if {item}.role == 'assistant' else '{_OTHER}' }}}}"
                "{% endif %}"
            )
            return _before(tag, _OPEN) + tag[0] + _after(tag, role)
        elif name == "endfor" and not captures:
            return tag[0] + _after(tag, _CLOSE)
        return tag[0]

    return _TAG.sub(marked, source)


def _spans(parts: list[str]) -> list[Span]:
    """Finds the assistant's spans in `parts`, which are texts with a mark between each two."""
    spans: list[Span] = []
    turns = [0]  # For each open loop, the number of the assistant's message that it is in, or 0.
    position, last = len(parts[0]), 0
    for number, (mark, text) in enumerate(zip(parts[1::2], parts[2::2], strict=True), 1):
        if mark == _OPEN:
            turns.append(turns[-1])
        elif mark == _CLOSE:
            turns.pop()
        else:
            turns[-1] = number if mark == _ASSISTANT else 0
        if text:
            if turns[-1]:
                start = spans.pop()[0] if turns[-1] == last else position
                spans.append((start, position + len(text)))
            position, last = position + len(text), turns[-1]
    return spans


def _added(plain: str, prompted: str) -> str:
    """Returns the end of `prompted`, from the piece at which it parts from `plain`."""
    if prompted.startswith(plain):
        return prompted[len(plain) :]
    pairs = enumerate(zip(plain, prompted, strict=False))
    shared = next((at for at, (one, other) in pairs if one != other), len(prompted))
    ahead = (piece.start() for piece in _PIECE.finditer(prompted) if piece.end() > shared)
    return prompted[next(ahead, shared) :]


def _matched(pieces: list[str], text: str, start: int, end: int) -> int:
    """Returns the length of as many of the pieces as the span begins with."""
    position = start
    for piece in pieces:
        if not text.startswith(piece, position, end):
            break
        position += len(piece)
    return position - start


def _with_known_texts(message: dict[str, Any]) -> dict[str, Any]:
    def renamed(call: dict[str, Any]) -> dict[str, Any]:
        if call.get("function"):
            return {**call, "function": renamed(call["function"])}
        return {**call, "name": _ANSWERED}

    if message["role"] == "tool":
        return {**message, "content": _ASKED}
    if message.get("tool_calls"):
        return {**message, "tool_calls": [renamed(call) for call in message["tool_calls"]]}
    return message
