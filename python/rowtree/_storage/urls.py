"""Finding the storage that a path, a URL or a `filesystem=` leads to."""

from __future__ import annotations

import os
import re
import urllib.parse
from typing import Any

from rowtree._base import check, secrets
from rowtree._base.extras import pyarrow
from rowtree._storage.hub import split_hub_url
from rowtree._storage.interface import StoragePath
from rowtree._storage.local import LocalStorage
from rowtree._storage.remote import RemoteStorage
from rowtree._storage.store import Store

# A question mark starts the options only if one follows it. Otherwise it belongs to a glob.
_URL = re.compile(
    r"(?s)(?P<root>(?P<scheme>[a-z][a-z0-9+]+)://[^/?]*)(?P<path>.*?)(?P<options>\?\w+=.*|)"
)
# On the web, any question mark starts the query, and a login may be a token alone.
_WEB_URL = re.compile(r"(?s)(?P<root>(?P<scheme>https?)://[^/?]*)(?P<path>[^?]*)(?P<options>.*)")
_WEB_LOGIN = re.compile(r"(?P<key>[^/?:]*):?(?P<secret>[^/?]*)@")

_MANGLED = re.compile(r"(s3|gs|hdfs):/(?!/)")  # As `pathlib` leaves a URL.
# GCS's client would try again for 15 minutes, deaf to Ctrl-C and to the timeout.
_GCS_RETRY_OPTION = "retry_limit_seconds"
_GCS_SECONDS = 3


def is_url(text: str) -> bool:
    return _URL.fullmatch(text) is not None


def _parse(text: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """Matches the URL without its credentials, and the credentials."""
    if not is_url(text):
        return None, None
    start, is_web = text.find("://") + len("://"), _WEB_URL.fullmatch(text)
    login = (is_web and _WEB_LOGIN.match(text, start)) or secrets.LOGIN.match(text, start)
    rest = text.replace(login[0], "", 1) if login else text
    return (_WEB_URL if is_web else _URL).fullmatch(rest), login


def bare(text: str) -> str:
    """Returns a path as it is, or a URL without its credentials and options."""
    url, _ = _parse(text)
    return url["root"] + url["path"] if url else text


def with_access_of(given: str, name: str) -> str:
    """Returns the bare URL `name` with the credentials and options of `given`."""
    url, login = _parse(given)
    if not url:
        return name
    return (name.replace("://", f"://{login[0]}", 1) if login else name) + url["options"]


def beside(url: str, name: str) -> str:
    """Returns the path or URL, with its credentials and options, of a file in the same folder."""
    path = bare(url)
    return with_access_of(url, path[: path.rfind("/") + 1] + name)


class Locator:
    """Locates the paths of one call. Those in the same store share one storage."""

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self._storages: dict[str, RemoteStorage] = {}
        is_known = filesystem is None or _is_fsspec(filesystem)
        if not (is_known or isinstance(filesystem, pyarrow("fs").FileSystem)):
            wanted = "a filesystem of pyarrow or fsspec"
            raise check.wrong_type("filesystem", wanted, type(filesystem))

    def __call__(self, text: str) -> StoragePath:
        url, login = _parse(text)
        if url and url["scheme"] == "file":
            return _local(urllib.parse.unquote(url["path"]))
        if self._filesystem is not None:
            return self._in_filesystem(text, url, has_login=login is not None)
        if not url:
            if (mangled := _MANGLED.match(text)) and not os.path.exists(mangled[0]):
                raise ValueError(
                    f"the path starts with {mangled[0]!r}, with one slash: give a URL as a str, "
                    "since pathlib drops the second"
                )
            return _local(os.path.expanduser(text))
        root, options = url["root"], url["options"]
        if url["scheme"] == "hf":
            if login or options:
                raise ValueError(f"{bare(text)!r} takes no keys or options: set HF_TOKEN instead")
            root, path = split_hub_url(text)
            return self._in_store(root, root, path or "/", text)
        if url["scheme"] in ("gs", "gcs") and _GCS_RETRY_OPTION not in options:
            options += f"{'&' if options else '?'}{_GCS_RETRY_OPTION}={_GCS_SECONDS}"
        if login:
            key, secret = (
                urllib.parse.quote(urllib.parse.unquote(part), safe="") for part in login.groups()
            )
            root = root.replace("://", f"://{key}:{secret}@", 1)
        path = url["path"] or ("/" if url.re is _WEB_URL else "")
        return self._in_store(f"{root}/{options}", url["root"], path, text)

    def _in_store(self, address: str, shown: str, path: str, text: str) -> StoragePath:
        if address not in self._storages:
            self._storages[address] = RemoteStorage(Store.at(address, shown))
        storage = self._storages[address]
        return storage.path(storage.root + path, text)

    def _in_filesystem(self, text: str, url: re.Match[str] | None, has_login: bool) -> StoragePath:
        filesystem = self._filesystem
        if has_login or (url and "=" in url["options"]):
            raise ValueError(
                f"{bare(text)!r} has keys or options, which filesystem= would ignore: "
                "give one or the other"
            )
        if _is_fsspec(filesystem):
            key, local = filesystem._strip_protocol(text), "local" in filesystem.protocol
        else:
            key, local = text, filesystem.type_name == "local"
            if url:
                key = url["path"] if filesystem.type_name == "hdfs" else text.partition("://")[2]
        if local:
            return _local(str(key))
        shown = text[: text.rfind(key)] if url and key in text else ""
        if shown not in self._storages:
            self._storages[shown] = RemoteStorage(Store(filesystem, shown))
        return self._storages[shown].path(key, text)


def _local(path: str) -> StoragePath:
    return StoragePath(LocalStorage(), path, path)


def _is_fsspec(filesystem: object) -> bool:
    return hasattr(filesystem, "cat_file")
