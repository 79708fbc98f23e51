"""What every kind of test shares: the options, and the plugins."""

import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("arm64.support", "guest.support", "live.support", "plugins")
pytest_plugins = ["plugins.sanitizers", "plugins.side_by_side", "plugins.skipping", "plugins.summary"]


def pytest_addoption(parser):
    group = parser.getgroup("opkin")
    group.addoption("--bindir", type=Path, help="where the commands under test are installed")
    group.addoption("--builddir", type=Path, help="the build folder")
    group.addoption("--unit-tests", action="append", default=[], metavar="LABEL=PROGRAM",
                    help="a build of the CppUnit tests; may be repeated")
    group.addoption("--scale", type=int, default=1, help="multiplies counts and repeats")
    group.addoption("--long", action="store_true", help="also run the tests in long/")


def pytest_configure(config):
    # A shell ignores SIGINT in a job that it puts in the background, and our commands would inherit that.
    # Workers inherit the cure. On a busy machine they run outside the main thread, and cannot apply it.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.parent.name == "long" and not config.getoption("long") else None


@pytest.fixture(scope="session")
def scale(pytestconfig):
    return pytestconfig.getoption("scale")


@pytest.fixture(scope="session")
def time_scale(scale):
    """Multiplies running times. More samples only make a share surer, so this stays small."""
    return min(scale, 2)


@pytest.fixture(scope="session")
def builddir(pytestconfig):
    folder = pytestconfig.getoption("builddir")
    assert folder, "give --builddir, or run the tests with make check"
    return folder.resolve()
