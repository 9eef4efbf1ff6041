"""New Python environments, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def run(*command, **options):
    """Returns what it printed. Its errors are left for pytest to show."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout.strip()


def pip_install(*arguments, python=sys.executable):
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments)


def new_environment(folder, python, *requirements):
    """Returns its interpreter."""
    run(python, "-m", "venv", "--without-pip", folder)
    pip_install(*requirements, python=folder / "bin/python")
    return folder / "bin/python"


def run_code(python, code, folder, *more_paths):
    """The code may import main_job, and finds rowtree only where it was installed."""
    paths = os.pathsep.join(map(str, [HERE, *more_paths]))
    return run(python, "-c", code, cwd=folder, env={**os.environ, "PYTHONPATH": paths})


def check_main_job(python, folder, numpy):
    code = "import main_job, numpy; main_job.run(); print(numpy.__version__)"
    assert run_code(python, code, folder).startswith(numpy)
