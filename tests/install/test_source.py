"""Each way to install from source, each on a Python of its own. The wheel has the usual one."""

import sys

import pytest
from environments import ROOT, check_main_job, new_environment, pip_install, run

# What each Python does in its own way: signals, exit, fork, references, frames and pickles.
NEAR_THE_INTERPRETER = [
    "aliasing",
    "errors",
    "map",
    "pickling",
    "process",
    "processes",
    "sharing",
    "sources",
]


def sdist(folder):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.tar.gz"))


def git_url(folder):
    """Of a new repository, so that what is not yet committed is tested too."""
    run("git", "init", "--bare", folder)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message=All")
    return f"git+{folder.as_uri()}"


def clone(folder):
    run("git", "clone", git_url(folder / "origin").removeprefix("git+"), folder / "clone")
    return folder / "clone"


@pytest.mark.parametrize(
    ("source", "version", "numpy"),
    [(sdist, "3.10", "1.26"), (clone, "3.14", "2"), (git_url, "3.14t", "2")],
)
def test_it_works(source, version, numpy, tmp_path):
    requirements = source(tmp_path / "source"), f"numpy=={numpy}.*"
    base = run(ROOT / "scripts/find-python", version)
    python = new_environment(tmp_path / "env", base, *requirements)
    check_main_job(python, tmp_path, numpy)

    pip_install("pytest", python=python)
    tests = [next(ROOT.glob(f"tests/*/test_{name}.py")) for name in NEAR_THE_INTERPRETER]
    run(python, "-m", "pytest", "--quiet", "--basetemp=scratch", *tests, cwd=tmp_path)
