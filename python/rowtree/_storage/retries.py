"""Telling which failures of a store are worth a retry, and what to raise for the others."""

from __future__ import annotations

import atexit
import errno
import functools
import re
import time
from collections.abc import Callable
from typing import TypeVar

from rowtree import _core
from rowtree._base import retry, secrets

_T = TypeVar("_T")

_FIRST_WAIT, _LONGEST_WAIT = 0.05, 5.0

# pyarrow gives most refusals only as text: the AWS SDK's name for it, or else the HTTP status.
_DENIED = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|HTTP status 40[13]"
    r"|PERMISSION_DENIED|UNAUTHENTICATED|Unable to locate credentials"
)
_MISSING = re.compile(r"NO_SUCH_(BUCKET|KEY)|RESOURCE_NOT_FOUND|HTTP status (404|410)")
_REFUSED = re.compile(
    r"HTTP status (301|4(?!08|29)\d\d)|bucket creation|allow_bucket|Status\(INVALID_ARGUMENT"
)
_QUERY = re.compile(r"\?[^\s'\"]+")  # Any part of one may be a secret.
_HTTP_LIBRARIES = {"aiohttp", "botocore", "gcsfs", "httpx", "httpx2"}
_NO_HADOOP = re.compile(r"Unable to load lib(jvm|hdfs)")
_BAD_LINKS = {
    "TooManyRedirects": "the server redirects in a circle: check the URL",
    "InvalidUrlClientError": "it is no valid URL: check it",
}
_PERMANENT = {errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EINVAL, errno.ENOSPC, errno.EROFS}


class Unreadable(OSError):
    """No further try would read the file. Its message has the remedy."""


@functools.cache
def cancel_at_exit() -> None:
    """pyarrow's exit hook waits for every request to S3. Call this later, so as to run first."""
    atexit.register(retry.exiting.set)


def with_retries(request: Callable[[], _T], url: str, timeout: float) -> _T:
    """Retries a request to a store. It raises the store's failures as OSErrors with an errno."""

    resume = 0.0  # When the store wants the next try.

    def is_transient(error: Exception) -> bool:
        nonlocal resume
        resume = time.monotonic() + min(_seconds_asked_for(error), timeout)
        return _is_from_store(error) and not _permanent_failure(error, url)

    def attempt() -> _T:
        sleep(resume - time.monotonic())
        return request()

    try:
        return retry.retry(attempt, is_transient, _FIRST_WAIT, _LONGEST_WAIT, timeout)
    except Exception as error:
        if not _is_from_store(error):
            raise
        why = f"the store failed for {timeout:g} s ({_text_of(error)})"
        why += ": check its endpoint, " + _core.python_or_shell(
            "try again later, or call rt.set_remote_timeout", "or try again later"
        )
        failure = _permanent_failure(error, url) or TimeoutError(errno.ETIMEDOUT, why, url)
    raise failure  # Out here, so that the store's error, which may quote a secret, is not chained.


def sleep(seconds: float) -> None:
    """Sleeps, unless the work is cancelled meanwhile."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not retry.exiting.is_set():
        time.sleep(min(left, _FIRST_WAIT))
        retry.check_cancelled()


def _seconds_asked_for(error: Exception) -> int:
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    return int(seconds) if (seconds := headers.get("Retry-After", "")).isdecimal() else 0


def _is_from_store(error: Exception) -> bool:
    """fsspec lets the errors of HTTP clients through, and pyarrow gives those of GCS many types."""
    if isinstance(error, OSError) or "google::cloud::Status" in str(error):
        return True
    modules = {base.__module__.partition(".")[0] for base in type(error).__mro__}
    return not modules.isdisjoint(_HTTP_LIBRARIES)


def _text_of(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)  # As httpx gives it.
    if isinstance(status := status or getattr(error, "status", None), int) and status:
        return f"HTTP status {status}"
    return _QUERY.sub("", secrets.redact(" ".join(str(error).split()))) or type(error).__name__


def _permanent_failure(error: Exception, url: str) -> OSError | None:
    said, number = _text_of(error), getattr(error, "errno", None)
    if isinstance(error, Unreadable):
        return OSError(error.errno, error.strerror, url)
    if isinstance(error, PermissionError) or _DENIED.search(said):
        remedy = "check the keys; another process takes them from its own environment"
        if url.startswith(("http://", "https://")):
            remedy = "check the login or the link's signature, which no pickle holds"
        return PermissionError(errno.EACCES, f"the store denies access ({said}): {remedy}", url)
    if isinstance(error, FileNotFoundError) or _MISSING.search(said):
        return FileNotFoundError(errno.ENOENT, "no such file or bucket; check the URL", url)
    if missing := _NO_HADOOP.search(said):
        remedy = "install Java and Hadoop, and set JAVA_HOME, HADOOP_HOME and CLASSPATH"
        return OSError(errno.ENOTSUP, f"{missing[0]}: {remedy}", url)
    if why := _BAD_LINKS.get(type(error).__name__):
        return OSError(errno.EINVAL, why, url)
    if "CERTIFICATE_VERIFY_FAILED" in said:
        why = "the server's certificate is not trusted: name its authority's file in SSL_CERT_FILE"
        return OSError(errno.EINVAL, why, url)
    if _REFUSED.search(said) or number in _PERMANENT or isinstance(error, NotADirectoryError):
        return OSError(number or errno.EINVAL, f"the store refuses ({said})", url)
    return None
