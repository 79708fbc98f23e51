"""Runtimes that Debian lacks, from conda-forge. They stay in the user's cache."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def install(*packages):
    """The prefix that has them."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opkin/conda"
    prefix = cache / re.sub(r"[^\w.]+", "-", " ".join(packages))
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            if not shutil.which("micromamba"):
                pytest.skip("needs micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "--quiet", "--yes", "--no-pyc", f"--prefix={prefix}",
                            "--override-channels", "--channel=conda-forge", *packages], check=True)
            (prefix / "complete").touch()
    return prefix


def conda_python(version):
    """Such as "3.12", or "3.14t" for a free-threaded build."""
    number = version.rstrip("t")
    build = f".*=*_cp{number.replace('.', '')}t" if version.endswith("t") else ""
    return install(f"python={number}{build}") / "bin/python"


def versions(config, few, others):
    return few + others if config.getoption("long") else few
