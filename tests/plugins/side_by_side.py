"""Runs the tests side by side, by pytest-xdist. One marked `alone` has the machine to itself."""

import fcntl
from pathlib import Path

import pytest

# Long groups go first, so that the processes end together.
SUITES = ["long", "guest", "arm64", "live", "fuzz", "unit"]
LONGEST_FILES = ["test_installing.py"]

TESTS = Path(__file__).parents[1]


def suite_of(item):
    return item.path.relative_to(TESTS).parts[0]


def group_of(item):
    """The tests that share costly fixtures, and so should run in one process."""
    if item.get_closest_marker("alone"):
        return "alone"
    if suite_of(item) in ("guest", "arm64") and "kernel" in item.fixturenames:
        return f"guest-{item.callspec.params['kernel']}"
    return None if suite_of(item) == "unit" else f"{suite_of(item)}-{item.path.stem}"  # Those have theirs.


def rank_of(item):
    suite = SUITES.index(suite_of(item)) if suite_of(item) in SUITES else len(SUITES)
    return bool(item.get_closest_marker("alone")), suite, item.path.name not in LONGEST_FILES


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if group := group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=rank_of)


# First, so that waiting does not count towards the timeout.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield
