"""Keeping the keys to a store out of pickles and messages."""

from __future__ import annotations

import io
import pickle
import re
from typing import Any

# The options of pyarrow's and fsspec's filesystems that are secrets, or are invalid without one.
OPTIONS = frozenset(
    {
        *("access_key", "secret_key", "session_token", "key", "secret", "token"),
        *("aws_access_key_id", "aws_secret_access_key", "aws_session_token"),
        *("access_token", "credential_token_expiration", "credential", "credentials"),
        *("account_key", "sas_token", "sig", "connection_string"),
        *("client_id", "client_secret", "tenant_id"),
        *("auth", "authorization", "passphrase", "password"),
    }
)

# "KEY:SECRET@" after a scheme. The secret may hold slashes, but "host:8020/" is no key.
LOGIN = re.compile(r"(?<=://)(?P<key>[^/:@\s]*):(?!\d+/)(?P<secret>[^@\s]*)@")
_IN_QUERY = re.compile(rf"(?<=[?&])({'|'.join(OPTIONS)})=[^&\s'\"]*", re.IGNORECASE)


def redact(text: str) -> str:
    """Without the secrets of any URL in it."""
    return _IN_QUERY.sub("", LOGIN.sub("", text))


def pickle_without_secrets(filesystem: object) -> bytes:
    pickled = io.BytesIO()
    _Scrubber(pickled).dump(filesystem)
    return pickled.getvalue()


class _Scrubber(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        modules = {base.__module__.partition(".")[0] for base in type(obj).__mro__}
        if isinstance(obj, type) or callable(obj) or modules.isdisjoint({"pyarrow", "fsspec"}):
            return NotImplemented
        return _scrubbed(obj.__reduce_ex__(pickle.DEFAULT_PROTOCOL))


def _scrubbed(value: Any) -> Any:
    if type(value) is dict:
        return {
            name: _scrubbed(item)
            for name, item in value.items()
            if str(name).lower() not in OPTIONS or item == "anon"
        }
    if type(value) in (list, tuple):
        return type(value)(map(_scrubbed, value))
    return redact(value) if isinstance(value, str) else value
