"""Telling the files that come with a dataset, such as its README, from the data."""

from __future__ import annotations

import re
from collections.abc import Collection

from rowtree._storage.file_names import split_key

# Names that data could have too, such as authors.txt or notice.txt, count only in capitals.
_COMPANION = re.compile(
    r"((?i:readme|licen[cs]e)|AUTHORS|CHANGELOG|CITATION|COPYING|NOTICE|(MD5|SHA\d+)SUMS)"
    r"(?i:|\.txt|\.md|\.rst|\.html|\.pdf|\.cff)"
    r"|README[._-][\w-]+\.md|LICEN[CS]E-[A-Z]+|dataset_(info|infos|dict)\.json|croissant\.json"
)
_DOCUMENTS = (".md", ".rst", ".html", ".pdf")
_NO_RECORDS = (
    *_DOCUMENTS,
    *(".py", ".sh", ".ipynb", ".yaml", ".yml", ".toml", ".md5", ".sha256"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg"),
)


def without_companions(paths: Collection[str], suffixes: Collection[str] = ()) -> list[str]:
    """Returns the paths that may be data, in order. When in doubt, it keeps a path.

    If some name has one of the `suffixes` that the reader expects, then documents, scripts and
    pictures are companions too. Otherwise, a README.md among other Markdown files is one of them.
    """
    known = {path for path in paths if is_companion(path)}
    for path in [path for path in known if path.endswith("dataset_info.json")]:
        known.add(split_key(path)[0] + "state.json")  # `save_to_disk` writes the two together.
    data = [path for path in paths if path not in known]
    if suffixes and any(_has_suffix(path, suffixes) for path in data):
        return [path for path in data if not path.lower().endswith(_NO_RECORDS)]
    if not known:
        return data
    kinds = tuple(kind for kind in _DOCUMENTS if any(path.endswith(kind) for path in data))
    return [path for path in paths if path not in known or path.endswith(kinds)]


def is_companion(path: str) -> bool:
    return _COMPANION.fullmatch(path, path.rfind("/") + 1) is not None


def _has_suffix(path: str, suffixes: Collection[str]) -> bool:
    """The suffix may have another after it, as in a.jsonl.gz or a.tfrecord-00000-of-00008."""
    name = split_key(path)[1].lower()
    return any(suffix in name for suffix in suffixes)
