"""A path or a URL of the command line."""

from __future__ import annotations

import dataclasses
import glob
import os
from collections.abc import Collection

from rowtree._storage import urls
from rowtree._storage.braces import has_braces
from rowtree._storage.files import locate, match_files, name_of
from rowtree._storage.interface import InputFile
from rowtree._storage.store import Folder


@dataclasses.dataclass(frozen=True)
class Location:
    """Messages show `name`. Readers take the object, which adds a URL's credentials and options."""

    name: str
    _given: str = dataclasses.field(repr=False)

    @staticmethod
    def of(text: str) -> Location:
        if text.startswith("file://") or not urls.is_url(text):
            text = locate(text, None).key
        return Location(urls.bare(text), text)

    def __fspath__(self) -> str:
        return urls.with_access_of(self._given, self.name)

    def renamed(self, name: str) -> Location:
        """Returns another location, with the same credentials and options."""
        return Location(name, self._given)

    def of_file(self, file: InputFile) -> Location:
        """Returns the location of a file that this one matched. It is relative if this one is."""
        here = "" if os.path.isabs(self.name) else os.path.join(os.getcwd(), "")
        return self.renamed(name_of(file).removeprefix(here))

    def files(self, suffixes: Collection[str] = ()) -> list[Location]:
        """Returns the files that it matches, if any. They may be only a part of a set."""
        try:
            return list(map(self.of_file, match_files(self, suffixes=suffixes)))
        except FileNotFoundError:
            return []

    def is_folder(self) -> bool:
        storage, key, _ = locate(self, None)
        return isinstance(storage.stat(key), Folder)

    def is_pattern(self) -> bool:
        """Tells whether it is a folder, or a glob that is not also the name of a file."""
        is_special = glob.has_magic(self.name) or has_braces(self.name)
        return self.is_folder() or (is_special and self.files() != [self])
