"""Single tries at requests to a dataset on the Hugging Face hub."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

from rowtree._storage.clients import FOLDER, Client, Entry, FileToRead, import_extra, name_in
from rowtree._storage.fsspec import cut_range
from rowtree._storage.retries import Unreadable

# A revision ends at a slash, unless it is one of the hub's own references.
_URL = re.compile(
    r"(?s)(?P<root>hf://datasets/(?P<repo>\w[\w.-]*/\w[\w.-]*)"
    r"(?:@(?P<revision>refs/(?:convert/[\w.-]+|pr/\d+)|[^/]+))?)(?P<path>/.*|)"
)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_SILENT_SECONDS = 30
# The ranks of a job find their files within this time of each other.
_START_SECONDS = 600
_RANK_COUNTS = ("WORLD_SIZE", "SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE")
_LOG_IN = "set HF_TOKEN or run 'hf auth login', on every machine"


def split_hub_url(url: str) -> tuple[str, str]:
    """Returns the URL of the dataset with any revision, and the path within it."""
    if not (parts := _URL.fullmatch(url)):
        raise ValueError(
            f"{url!r} names no dataset: write hf://datasets/OWNER/NAME/PATH, with any revision "
            "as NAME@REVISION"
        )
    return parts["root"], parts["path"]


class HubClient(Client):
    """It reads one commit, whatever becomes of the branch."""

    takes_saves = False
    is_frozen = True

    def __init__(self, address: str) -> None:
        self._hub = import_extra("huggingface_hub", "hf")
        self._utils = import_extra("huggingface_hub.utils", "hf")
        super().__init__(self._hub.HfApi())
        parts = _URL.fullmatch(address)
        assert parts
        self._repo, self._revision = (
            parts["repo"],
            urllib.parse.unquote(parts["revision"] or "main"),
        )

    def pin(self) -> str:
        """Finds the commit that the revision stands for now, and returns the URL of that."""
        with self._explained():
            info = self._fs.dataset_info(
                self._repo,
                revision=self._revision,
                timeout=_SILENT_SECONDS,
                expand=["sha", "lastModified"],
            )
        pinned = f"hf://datasets/{self._repo}@{info.sha}"
        # Ranks cannot compare their commits. But if they differ, one of them has a new commit.
        has_ranks = any(os.environ.get(name, "1") not in ("", "1") for name in _RANK_COUNTS)
        is_new = (
            info.last_modified and time.time() - info.last_modified.timestamp() < _START_SECONDS
        )
        if has_ranks and is_new and not _COMMIT.fullmatch(self._revision):
            raise ValueError(
                f"{self._revision!r} of {self._repo!r} has just changed, so other ranks may have "
                f"found other files: start the URL with {pinned!r}"
            )
        self._revision = info.sha
        return pinned

    def stat(self, path: str) -> Entry | None:
        if not (path := path.strip("/")):
            return FOLDER
        with self._explained():
            found = self._fs.get_paths_info(self._repo, [path], **self._at)
        return next((self._entry(item) for item in found if item.path == path), None)

    def list(self, folder: str, deep: bool) -> dict[str, Entry]:
        with self._explained(), contextlib.suppress(self._utils.EntryNotFoundError):
            tree = self._fs.list_repo_tree(
                self._repo, folder.strip("/"), recursive=deep, **self._at
            )
            return {name: self._entry(at) for at in tree if (name := name_in(folder, at.path))}
        return {}

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        url = self._hub.hf_hub_url(self._repo, file.path.lstrip("/"), **self._at)
        wanted = {"Range": f"bytes={offset}-{offset + len(buffer) - 1}"}
        with self._explained():
            headers = self._utils.build_hf_headers() | wanted | {"Accept-Encoding": "identity"}
            answer = self._utils.get_session().get(url, headers=headers, timeout=_SILENT_SECONDS)
            self._utils.hf_raise_for_status(answer)
        return cut_range(answer.content, file, offset, buffer)

    @property
    def _at(self) -> dict[str, str]:
        return {"repo_type": "dataset", "revision": self._revision}

    def _entry(self, info: Any) -> Entry:
        is_file = hasattr(info, "blob_id")
        return Entry(True, info.size, f"blob_id={info.blob_id}") if is_file else FOLDER

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._utils.GatedRepoError:
            why = f"the dataset is gated: ask for access on its page, and {_LOG_IN}"
            raise Unreadable(errno.EACCES, why) from None
        except self._utils.RepositoryNotFoundError:
            why = f"no such dataset, or it is private: check its name, or {_LOG_IN}"
            raise Unreadable(errno.ENOENT, why) from None
        except self._utils.RevisionNotFoundError:
            why = f"the dataset has no revision {self._revision!r}: check what follows the @"
            raise Unreadable(errno.ENOENT, why) from None
        except self._utils.OfflineModeIsEnabled:
            why = "the hub is set to be offline: unset HF_HUB_OFFLINE, or read a local copy"
            raise Unreadable(errno.ENETDOWN, why) from None
        except self._utils.HfHubHTTPError as error:
            if error.response.status_code != 401:
                raise
            raise Unreadable(errno.EACCES, f"the hub refuses the token: {_LOG_IN}") from None
