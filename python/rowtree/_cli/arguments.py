"""The commands and their flags."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from rowtree import _core
from rowtree._base import skipping
from rowtree._cli import convert, preview, sniffing, verify, vocab
from rowtree._cli.errors import Exit
from rowtree._cli.locations import Location
from rowtree._consumers.save import SAVED_FORMATS

_EXIT_CODES = (
    "Exit codes: 0 done, 1 damaged or unreadable data, 2 wrong usage, 3 a missing file or another "
    "fault of the file system, 4 anything else, 130 Ctrl-C."
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A new flag would break the scripts that shorten an old one.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}: see `{self.prog} --help`")


class _ByColumn(argparse.Action):
    """Gathers each NAME=VALUE in a dict. If NAME may be left out, its key is then None."""

    def __call__(self, _: Any, args: argparse.Namespace, item: Any, flag: Any = None) -> None:
        name, equals, value = item.partition("=")
        if not equals:
            if not str(self.metavar).startswith("[NAME=]"):
                raise argparse.ArgumentError(self, f"{item!r} is not {self.metavar}")
            name, value = None, item
        setattr(args, self.dest, {**(getattr(args, self.dest) or {}), name: value})


def _at_least(least: int, for_all: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if for_all and text == "all":
            return for_all
        if not (text.isdecimal() and least <= int(text) <= sys.maxsize):
            wanted = f"a whole number from {least}" + (", or all" if for_all else "")
            raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")
        return int(text)

    return parse


def _names(text: str) -> list[str]:
    return text.split(",")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="rowtree", description="Look into, check and convert datasets.", epilog=_EXIT_CODES
    )
    top.add_argument("--version", action="version", version=f"rowtree {_core.VERSION}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[argparse.Namespace], Exit | None], about: str) -> Callable[..., Any]:
        made = commands.add_parser(run.__name__, help=about, description=f"{run.__name__}: {about}")
        made.set_defaults(run=run)
        _add_reading(made, lists_damage=run is verify.verify)
        return made.add_argument

    add = command(preview.info, "show the count of rows, and each column's dtype and shape")
    add("--json", action="store_true", help="as one JSON object")
    add("--estimate", action="store_true", help="read only a sample of large data")

    add = command(preview.head, "show the first rows")
    rows = _at_least(0, for_all=sys.maxsize)
    add("-n", "--rows", type=rows, default=10, metavar="N", help="how many, or all (default: 10)")
    add("--json", action="store_true", help="whole rows, as a JSON object on each line")
    add("--width", type=_at_least(4), metavar="N", help="cut the table's cells at N characters")
    add("--grid", metavar="FILE.png", help="save the rows' images as one picture")
    add("--overwrite", action="store_true", help="replace that file")

    add = command(convert.convert, "save the rows in another format, all or nothing")
    add("target", metavar="TARGET", help=f"ends in one of {convert.SUFFIXES}")
    add("--to", choices=list(SAVED_FORMATS), help="the format, if TARGET's suffix does not tell")
    add("--num-files", type=_at_least(1), default=1, metavar="N", help="write N shards")
    add("--overwrite", action="store_true", help="replace what was saved to TARGET before")

    add = command(vocab.vocab, "count the words of the text columns")
    add("-o", "--output", metavar="FILE", help="save JSON for rt.Vocab.load, and do not list them")
    add("--overwrite", action="store_true", help="replace that file")
    add("--top-k", type=_at_least(1), metavar="N", help="keep the N commonest")
    add("--min-freq", type=_at_least(1), default=1, metavar="N", help="drop those that are rarer")
    add("--max-freq", type=_at_least(1), metavar="N", help="drop those that are commoner")
    special = {"dest": "special_tokens", "action": "append", "default": [], "metavar": "TOKEN"}
    add("--special-token", help="put it first; may be repeated", **special)
    add("--special-last", action="store_true", help="put the special tokens last")
    add("--no-split", dest="split", action="store_false", help="count whole texts, such as labels")

    command(verify.verify, "read everything, and list each damaged record")
    return top


def _add_reading(command: argparse.ArgumentParser, lists_damage: bool) -> None:
    where = "a file, a glob or a folder, here or at a URL"
    command.add_argument("paths", nargs="+", type=Location.of, metavar="PATH", help=where)
    add = command.add_argument_group("reading").add_argument
    add("--format", choices=sniffing.FORMATS, help="by default, the content or the suffix tells")
    add("--schema", help="of a table with arrays in its cells, or of TFRecord: ids:int:128,y:str:1")
    by_column: dict[str, Any] = {"action": _ByColumn}
    add("--type", dest="types", metavar="NAME=DTYPE", help="a column's dtype", **by_column)
    nulls = "what stands for a column's nulls, or without NAME for those of any that it fits"
    add("--fill-null", metavar="[NAME=]VALUE", help=nulls, **by_column)
    raw = "SequenceFile: values as bytes. TFRecord: --schema's numbers from bytes"
    add("--raw", action="store_true", default=None, help=raw)
    add("--columns", type=_names, metavar="A,B", help="read only these")
    if lists_damage:
        command.set_defaults(on_error="skip", max_skipped=None)
    else:
        add("--on-error", choices=("raise", "skip"), default="raise", help="skip drops bad rows")
        most = f"how many it may drop, or all (default: {skipping.MAX_SKIPPED})"
        count = _at_least(0, for_all=sys.maxsize)
        add("--max-skipped", type=count, default=skipping.MAX_SKIPPED, metavar="N", help=most)

    add = command.add_argument_group(
        "text files", "All but the encoding are worked out."
    ).add_argument
    add("--encoding", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--delimiter", type=lambda text: text.replace("\\t", "\t"), help="one character, or \\t")
    add("--names", type=_names, metavar="A,B", help="the columns of a file without a header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip-lines", type=_at_least(0), metavar="N", help="the lines above the header")
    add("--quoted", action=argparse.BooleanOptionalAction, help='whether " encloses cells')
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
