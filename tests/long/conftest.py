"""The fixtures of the tests that build opkin on other systems."""

import subprocess

import pytest

from live.conftest import browser, public_folder, unit, workloads  # noqa: F401
from live.support.rebuilding import commit_sources, scratch_folder


@pytest.fixture(scope="module")
def scratch():
    with scratch_folder() as folder:
        folder.chmod(0o755)
        yield folder


@pytest.fixture(scope="module")
def clone(scratch, builddir):
    """Of the checkout as it stands."""
    commit_sources(scratch / "opkin.git", builddir)
    subprocess.run(["git", "clone", "--quiet", scratch / "opkin.git", scratch / "opkin"], check=True)
    return scratch / "opkin"
