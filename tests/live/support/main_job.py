"""What any installation of opkin must be able to do."""

import contextlib
import tempfile
from pathlib import Path

from .browser import Page
from .daemon import Daemon
from .report import annotated_lines
from .shell import Shell


@contextlib.contextmanager
def daemon_in(system, bindir, public_folder):
    with tempfile.TemporaryDirectory(dir=public_folder) as home:
        shell = Shell(Path(bindir), Path(home), system.entrance(home))
        with contextlib.closing(Daemon(shell, shell.home / "session")) as daemon:
            yield daemon


def do_the_main_job(daemon, basic, unit, browser):
    shell = daemon.shell
    unit *= 3  # It runs beside builds, which can stall the machine for a twentieth of a second.
    daemon.record(basic, unit)
    daemon.report("-l", basic).assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    lines = annotated_lines(shell.run("opannotate", daemon.option, "--source", basic).stdout)
    assert "The loop of hot75" in max(lines).text

    shell.run("operf", "--callgraph", basic, unit)
    shell.report("-l").assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    shell.run("opreport", "--format=html", "-o", "page.html")
    assert any("hot75" in row for row in Page(browser, shell.home / "page.html").rows("function-list"))
