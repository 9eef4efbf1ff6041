"""Tar archives, as Python's tarfile writes them."""

import io
import tarfile


def archive(members, format=tarfile.PAX_FORMAT):
    """`members` has names and data, as a dict or as pairs. A name may also be a whole TarInfo."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=format) as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return out.getvalue()


def samples(numbers):
    """Each sample takes 2,048 bytes: a header and a block for its class, and for its text."""
    return {f"{n:04}.{suffix}": b"%d" % n for n in numbers for suffix in ("cls", "txt")}
