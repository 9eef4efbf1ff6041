"""Single tries at requests to a web server, through fsspec's filesystem for HTTP."""

from __future__ import annotations

import base64
import errno
import functools
import importlib
import os
import re
import threading
import urllib.parse
from typing import Any

from rowtree._storage.clients import Entry, FileToRead, import_extra, name_in
from rowtree._storage.fsspec import FsspecClient, check_whole_download, entry_of
from rowtree._storage.retries import Unreadable

_Answer = tuple[memoryview, int | None]  # A range, and the size of the file if the server tells it.

_SILENT_SECONDS = 30  # After that long without a byte, the request is made again.
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+|\*)")
_PAGE_START = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)")


class HttpClient(FsspecClient):
    """A folder is a page of links. fsspec calls it a file, and a failed stat an absence."""

    lists_sizes = False

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        data, _ = self._get(file.path, offset, len(buffer), file.size)
        if len(data) == len(buffer):
            buffer[:] = data
        return len(data)

    def _url(self, path: str) -> str:
        return path

    def _links(self, folder: str) -> list[dict[str, Any]]:
        return list(self._fs.ls(f"{folder}/", detail=True))

    def _info(self, path: str) -> Any:
        try:
            info = self._fs.info(self._url(path))
        except FileNotFoundError as error:
            cause = error.__cause__
            if cause is None or getattr(cause, "status", None) in (404, 410):
                raise
            raise cause from None
        if info.get("mimetype") == "text/html":
            asked, final = (_name_of(url) for url in (path, info.get("url", path)))
            if not final or "." not in asked + final:  # `final` is after any redirection.
                return {"type": "directory"}
            if not re.search(r"\.html?$|[*[]", asked) and _PAGE_START.match(self._head(path)[0]):
                why = "the server sends a web page, such as a preview or a login, and not the file"
                raise Unreadable(errno.EINVAL, f"{why}: give the link that downloads it")
        if info.get("size") is None:
            info["size"] = self._head(path)[1]
        return info

    def _list_one(self, folder: str) -> dict[str, Entry]:
        links = self._links(folder)
        named = ((name_in(folder, link["name"]).removeprefix("./"), link) for link in links)
        # A page also has links that sort it, or that lead elsewhere.
        return {
            re.sub("%3[Dd]", "=", name): entry_of(link)  # So that a partition is known as one.
            for name, link in named
            if name.strip(".") and not re.search(r"[/?#]|^mailto:", name)
        }

    def _head(self, path: str) -> _Answer:
        return self._get(path, 0, 64, 0)

    def _get(self, path: str, offset: int, count: int, size: int) -> _Answer:
        """fsspec's `cat_file` would hold whatever is sent, even from another offset."""

        async def get() -> _Answer:
            wanted = {
                "Range": f"bytes={offset}-{offset + count - 1}",
                "Accept-Encoding": "identity",
            }
            options = self._fs.kwargs | {"headers": self._fs.kwargs.get("headers", {}) | wanted}
            session = await self._fs.set_session()
            async with session.get(self._fs.encode_url(self._url(path)), **options) as answer:
                if answer.status == 416:  # It is empty, or has shrunk.
                    return memoryview(b""), 0
                answer.raise_for_status()
                start, total = 0 if answer.status != 206 else offset, None
                if told := _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", "")):
                    start, total = int(told[1]), None if told[2] == "*" else int(told[2])
                if answer.status != 206 and count < size:
                    check_whole_download(size)
                if start > offset:
                    raise ConnectionError("it sent another range than was asked for")
                data = bytearray()
                while len(data) < offset - start + count and (
                    more := await answer.content.readany()
                ):
                    data += more
                return memoryview(data)[offset - start :][:count], total

        run = importlib.import_module("fsspec.asyn").sync
        result: _Answer = run(self._fs.loop, get)
        return result


class WebClient(HttpClient):
    """For a URL without `filesystem=`. Paths lack its login and its query, which may be secret."""

    takes_saves = False

    def __init__(self, address: str) -> None:
        url = urllib.parse.urlsplit(address)
        login = f"{url.username}:{url.password}" if "@" in url.netloc else ""
        super().__init__(_filesystem(os.getpid(), urllib.parse.unquote(login)))
        self._query = url.query

    def _url(self, path: str) -> str:
        """It keeps what is escaped already, since a signature covers the exact text."""
        url = f"{path}?{self._query}" if self._query else path
        return urllib.parse.quote(url, safe="%/:?#[]@!$&'()*+,;=")

    def _links(self, folder: str) -> list[dict[str, Any]]:
        page, base = self._url(f"{folder}/"), self._url(folder).partition("?")[0]
        names = (link["name"] for link in self._fs.ls(page, detail=True))
        # fsspec puts a relative link after the whole URL of the page, query and all.
        within = (name.removeprefix(page.rstrip("/")).removeprefix(base) for name in names)
        return [
            {"name": folder + name, "type": "directory" if name.endswith("/") else "file"}
            for name in within
        ]


def _name_of(url: str) -> str:
    return urllib.parse.urlsplit(url).path.rpartition("/")[2]


@functools.cache
def _event_loop(process: int) -> Any:
    """Older versions of fsspec would give a child of fork a loop that no thread runs."""
    loop = importlib.import_module("asyncio").new_event_loop()
    threading.Thread(target=loop.run_forever, name="rowtree-web", daemon=True).start()
    return loop


@functools.cache
def _filesystem(process: int, login: str) -> Any:
    """It is kept for good: a child of fork that closed it would disturb its parent's requests."""
    aiohttp = import_extra("aiohttp", "http")
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    basic = f"Basic {base64.b64encode(login.encode()).decode()}"
    return import_extra("fsspec.implementations.http", "http").HTTPFileSystem(
        loop=_event_loop(process),
        encoded=True,
        # The environment may name a proxy, and ~/.netrc a login.
        client_kwargs={"timeout": timeout, "trust_env": True, "requote_redirect_url": False},
        headers={"Authorization": basic} if login else {},
        skip_instance_cache=True,
    )
