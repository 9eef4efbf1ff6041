"""Builds a wheel that holds the libraries it needs, with their licences, and puts it in dist/."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Python packages whose headers are compiled into the extension.
COMPILED_IN = ("nlohmann-json", "numpy", "pybind11")


def run(module: str, *args: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, args)], check=True)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def debian_package(library: Path) -> str:
    """auditwheel's own list lacks those that Debian puts in /lib, which is a link to /usr/lib."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
    return subprocess.check_output(["dpkg", "--search", f"*/{name}"], text=True).partition(":")[0]


def bundled_notices(tree: Path) -> Iterator[tuple[str, Path]]:
    for package in map(debian_package, tree.glob("rowtree.libs/*")):
        notice = Path("/usr/share/doc", package, "copyright")
        yield package, notice
        for cited in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text()):
            yield package, Path(cited)


def compiled_in_notices() -> Iterator[tuple[str, Path]]:
    for package in COMPILED_IN:
        files = importlib.metadata.files(package) or []
        notices = [file for file in files if file.name.startswith("LICENSE")]
        # Those deeper down are of code that the package holds and we do not use.
        yield package, Path(str(min(notices, key=lambda file: len(file.parts)).locate()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        plain, repaired, unpacked = (Path(scratch, step) for step in ("plain", "repaired", "tree"))
        run("pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", plain, ROOT)
        run("auditwheel", "repair", "--wheel-dir", repaired, only(plain, "*.whl"))
        run("wheel", "unpack", "--dest", unpacked, only(repaired, "*.whl"))
        tree = only(unpacked, "*")
        for package, notice in [*bundled_notices(tree), *compiled_in_notices()]:
            folder = only(tree, "*.dist-info") / "licenses" / package
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(notice, folder)
        (ROOT / "dist").mkdir(exist_ok=True)
        run("wheel", "pack", "--dest-dir", ROOT / "dist", tree)


if __name__ == "__main__":
    main()
