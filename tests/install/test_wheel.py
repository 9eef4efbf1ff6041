"""The wheel that `make wheel` left in dist/."""

import re
import sys
from pathlib import Path

import pytest
from environments import ROOT, check_main_job, new_environment, pip_install, run, run_code

# What the manylinux standard promises that every system has.
SYSTEM_LIBRARIES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++", "libz"}


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    """A folder with the wheel's files and no others."""
    folder = tmp_path_factory.mktemp("site")
    pip_install("--no-deps", "--target", folder, wheel)
    return folder


@pytest.fixture(scope="module")
def extension(site):
    return next(site.glob("rowtree/_core.*.so"))


@pytest.mark.parametrize("numpy", ["1.26", "2"])
def test_the_main_job_runs(wheel, numpy, tmp_path):
    if numpy == "1.26" and sys.version_info >= (3, 13):
        pytest.skip("NumPy 1.26 ends at Python 3.12")
    python = new_environment(tmp_path / "env", sys.executable, wheel, f"numpy=={numpy}.*")
    check_main_job(python, tmp_path, numpy)


@pytest.mark.parametrize("order", ["rowtree, torch, tensorflow", "tensorflow, torch, rowtree"])
def test_it_shares_a_process_with_the_frameworks(site, order, tmp_path):
    code = f"""
import {order}
import main_job, numpy

main_job.run()
jpeg = (main_job.SAMPLES / "images/baseline.jpg").read_bytes()
theirs = tensorflow.io.decode_jpeg(jpeg, 3, dct_method="INTEGER_ACCURATE")
assert torch.equal(torch.tensor(rowtree.vision.Decode()(jpeg)), torch.tensor(numpy.array(theirs)))
"""
    run_code(ROOT / "build/peers/bin/python", code, tmp_path, site)


def test_it_holds_the_libraries_that_it_needs(site, extension):
    found = re.findall(r"(lib[^.]+)\S* => (\S+)", run("ldd", extension))
    outside = {name for name, path in found if not Path(path).is_relative_to(site)}
    assert "libc" in outside and outside <= SYSTEM_LIBRARIES


def test_it_is_small_and_runs_on_old_systems(wheel, site):
    assert wheel.stat().st_size < 15e6 and "-manylinux_2_28_" in wheel.name
    for library in [*site.glob("rowtree/*.so"), *site.glob("rowtree.libs/*")]:
        versions = re.findall(r"GLIBC_2\.(\d+)", run("objdump", "--dynamic-syms", library))
        assert max(map(int, versions)) <= 28, library


def test_it_exports_only_its_entry_point(extension):
    assert run("nm", "--dynamic", "--defined-only", "-j", extension) == "PyInit__core"


def test_each_bundled_library_has_its_notice(site):
    notices = [path.parent.name for path in site.glob("*.dist-info/licenses/*/*")]
    libraries = [path.name.split("-")[0] for path in site.glob("rowtree.libs/*")]
    assert libraries
    for library in libraries:
        assert any(notice.startswith(library) for notice in notices), library


def test_a_type_checker_sees_its_types(wheel, tmp_path):
    python = new_environment(tmp_path / "env", sys.executable, "--no-deps", wheel)
    code = "import rowtree as rt\ndef f(a: rt.DeviceArray, ds: rt.Dataset) -> None:\n"
    code += "    reveal_type((a.shape, ds.size()))"
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    assert '"tuple[tuple[int, ...], int]"' in run(*mypy, "-c", code, cwd=tmp_path)
