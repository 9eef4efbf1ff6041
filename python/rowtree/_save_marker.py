"""The marker of a save that is replacing files in a store. See cpp/rowtree/core/staged_save.h."""

from __future__ import annotations

from typing import NamedTuple

from rowtree._store import RemoteFile, Store

HIDDEN_FOLDER = ".rowtree-saving"
MARKER_NAME = "commit"


class Marker(NamedTuple):
    coming: list[str]
    going: list[str]
    overwrite: bool
    staged_in: str

    def to_bytes(self) -> bytes:
        entries = [f"@{self.staged_in}", *["!"] * self.overwrite]
        entries += [f"+{name}" for name in self.coming] + [f"-{name}" for name in self.going]
        return "".join(f"{entry}\0" for entry in entries).encode()

    @staticmethod
    def read(store: Store, home: str) -> Marker | None:
        file = store.look(home + MARKER_NAME)
        if not isinstance(file, RemoteFile):
            return None
        text = bytearray(file.size)
        try:
            file.read_into(0, text)
        except FileNotFoundError:  # The save has just ended.
            return None
        entries = text.decode(errors="replace").split("\0")

        def after(sign: str) -> list[str]:
            return [entry[1:] for entry in entries if entry.startswith(sign)]

        return Marker(after("+"), after("-"), "!" in entries, [*after("@"), "files"][0])


def find_refusals(store: Store, folder: str) -> dict[str, str]:
    """Why not to read the names in `folder` that a save is replacing."""
    hidden = f"{folder}{HIDDEN_FOLDER}/"
    try:
        inside = store.list(hidden, deep=True)
    except PermissionError:  # One may have leave to read a file, and no more.
        return {}
    refusals = {}
    for target, _, rest in (path.partition("/") for path in inside):
        if rest == MARKER_NAME and (marker := Marker.read(store, f"{hidden}{target}/")):
            remedy = f"run it again or call rt.finish_save({store.url(folder + target)!r})"
            for name in (target, *marker.coming, *marker.going):
                refusals[name] = (
                    f"{store.url(folder + name)!r} is being replaced by a save that has not "
                    f"finished: if it has died, {remedy}"
                )
    return refusals
