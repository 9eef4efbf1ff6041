"""Puts into a wheel the libraries that it needs, with their licences.

python repair_wheel.py WHEEL FOLDER TOOLCHAIN
"""

import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Python packages whose headers are compiled into the extension.
COMPILED_IN = ("nlohmann-json", "numpy", "pybind11")

Notices = Iterator[tuple[Path, bytes]]


def run(module: str, *args: object, **variables: str) -> None:
    command = [sys.executable, "-m", module, *map(str, args)]
    subprocess.run(command, check=True, env={**os.environ, **variables})


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def bundled_notices(tree: Path, toolchain: Path) -> Notices:
    """Yields the notices of the conda package that each library came from, by that library."""
    packages = [json.loads(path.read_text()) for path in toolchain.glob("conda-meta/*.json")]
    for library in tree.glob("rowtree.libs/*"):
        name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
        package = next(one for one in packages if f"lib/{name}" in one["files"])
        owner = name.partition(".")[0]
        # This is all that SQLite has, which is in the public domain.
        yield Path(owner, "SPDX"), f"SPDX-License-Identifier: {package['license']}\n".encode()
        for notice in Path(package["extracted_package_dir"], "info/licenses").rglob("*"):
            if notice.is_file():
                yield Path(owner, notice.name), notice.read_bytes()


def compiled_in_notices() -> Notices:
    for package in COMPILED_IN:
        files = importlib.metadata.files(package) or []
        notices = [file for file in files if file.name.startswith("LICENSE")]
        # Those deeper down are of code that the package holds and we do not use.
        notice = min(notices, key=lambda file: len(file.parts))
        yield Path(package, notice.name), notice.read_binary()


def main(wheel: Path, destination: Path, toolchain: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        repaired, unpacked = Path(scratch, "repaired"), Path(scratch, "tree")
        options = ["--plat", f"manylinux_2_28_{platform.machine()}", "--only-plat", "--strip"]
        libraries = str(toolchain / "lib")
        run(
            "auditwheel",
            "repair",
            *options,
            "-w",
            repaired,
            wheel,
            AUDITWHEEL_LD_LIBRARY_PATH=libraries,
        )
        run("wheel", "unpack", "--dest", unpacked, only(repaired, "*.whl"))
        tree = only(unpacked, "*")
        for name, text in [*bundled_notices(tree, toolchain), *compiled_in_notices()]:
            path = only(tree, "*.dist-info") / "licenses" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        destination.mkdir(exist_ok=True)
        run("wheel", "pack", "--dest-dir", destination, tree)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
