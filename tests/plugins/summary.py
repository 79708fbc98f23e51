"""What a run says of itself: whether the machine has a PMU, where the time went, and the closing line."""

import collections
from pathlib import Path

from .skipping import has_pmu


def pytest_addoption(parser):
    parser.getgroup("opkin").addoption("--summary-file", type=Path, help="also write the closing line here")


def pytest_terminal_summary(terminalreporter):
    seconds = collections.Counter()
    for reports in terminalreporter.stats.values():
        for report in (report for report in reports if hasattr(report, "duration")):
            suite = Path(report.fspath).parent.name or "other"
            seconds[f"{suite}, alone" if "alone" in report.keywords else suite] += report.duration
    terminalreporter.section("seconds in each suite, added over all processes")
    for suite, total in seconds.most_common():
        terminalreporter.write_line(f"{total:6.0f} s  {suite}")
    terminalreporter.write_line("This machine has a PMU, so the tests of hardware events run." if has_pmu()
                                else "This machine has no PMU, so the tests of hardware events are skipped.")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def tests(*outcomes):
        return {report.nodeid for outcome in outcomes for report in reporter.stats.get(outcome, [])}

    failed = tests("failed", "error")
    line = f"{len(tests('passed') - failed)} passed, {len(failed)} failed, {len(tests('skipped'))} skipped"
    reporter.write_line(line)
    if config.getoption("summary_file"):
        config.getoption("summary_file").write_text(line + "\n")
