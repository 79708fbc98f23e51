"""When a test may be skipped."""

import os
from pathlib import Path

import pytest


def has_pmu():
    return any(Path("/sys/bus/event_source/devices").glob("*/events/cpu[-_]cycles"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")
    if item.get_closest_marker("pmu") and not has_pmu():
        pytest.skip("needs a PMU")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """CI can be given everything but hardware, so any other skip there would hide a test for good."""
    report = (yield).get_result()
    excused = item.get_closest_marker("pmu") and not has_pmu()
    if report.skipped and os.environ.get("CI") == "true" and not excused:
        report.outcome = "failed"
        report.longrepr = f"a test may not be skipped in CI: {report.longrepr}"


@pytest.fixture(scope="session")
def default_event():
    return "cycles" if has_pmu() else "cpu-clock"
