"""The HTML page of a recording with more waits than it holds."""

import collections
import json
import re

import pytest

from live.conftest import bindir, shell  # noqa: F401


@pytest.mark.root
@pytest.mark.alone
def test_the_lanes_join_short_waits_and_keep_their_totals(shell, workloads):  # noqa: F811
    shell.run("operf", "--wall", "--frequency=40000", workloads.build("short_naps.c"), 10000)
    shell.run("opreport", "--format=trace", "-o", "trace.json")
    traced = [event for event in json.loads((shell.home / "trace.json").read_text())["traceEvents"]
              if event["cat"] in ("blocked", "runnable")]
    shell.run("opreport", "--format=html", "-o", "page.html")
    text = (shell.home / "page.html").read_text()
    page = json.loads(re.search(r'application/json">(.*?)</script>', text)[1])
    assert len(page["waits"]["task"]) <= 100_000 < len(traced)

    expected, shown = collections.Counter(), collections.Counter()
    for event in traced:
        expected[event["tid"], event["cat"]] += event["dur"]
    for state in ("blocked", "runnable"):
        for task, time in zip(page["waits"]["task"], page["waits"][state], strict=True):
            shown[page["tasks"]["tid"][task], state] += time
    # Both round each of a task's waits to microseconds.
    assert shown == pytest.approx(expected, abs=len(traced) / 8)
