"""What every kind of test shares: the options, the rules for skipping, and the closing line."""

import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("guest.support", "live.support")


def pytest_addoption(parser):
    group = parser.getgroup("opkin")
    group.addoption("--bindir", type=Path, help="where the commands under test are installed")
    group.addoption("--builddir", type=Path, help="the build folder, in which to make the kernel module")
    group.addoption("--unit-tests", action="append", default=[], metavar="LABEL=PROGRAM",
                    help="a build of the CppUnit tests; may be repeated")
    group.addoption("--scale", type=int, default=1, help="multiplies counts and running times")
    group.addoption("--summary-file", type=Path, help="also write the closing line here")


def pytest_configure():
    # A shell ignores SIGINT in a job that it puts in the background, and our commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def scale(pytestconfig):
    return pytestconfig.getoption("scale")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")
    if item.get_closest_marker("pmu") and not has_pmu():
        pytest.skip("needs a PMU")


def has_pmu():
    return any(Path("/sys/bus/event_source/devices").glob("*/events/cpu[-_]cycles"))


@pytest.fixture(scope="session")
def default_event():
    return "cycles" if has_pmu() else "cpu-clock"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """CI can be given everything but hardware, so any other skip there would hide a test for good."""
    report = (yield).get_result()
    excused = item.get_closest_marker("pmu") and not has_pmu()
    if report.skipped and os.environ.get("CI") == "true" and not excused:
        report.outcome = "failed"
        report.longrepr = f"a test may not be skipped in CI: {report.longrepr}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def tests(*outcomes):
        return {report.nodeid for outcome in outcomes for report in reporter.stats.get(outcome, [])}

    failed = tests("failed", "error")
    line = f"{len(tests('passed') - failed)} passed, {len(failed)} failed, {len(tests('skipped'))} skipped"
    reporter.write_line(line)
    if config.getoption("summary_file"):
        config.getoption("summary_file").write_text(line + "\n")
