"""The four reports of call stacks agree with each other and with the program, on a real recording."""

import re
import shutil

import pytest

from .support.stacks import folded, through

pytestmark = pytest.mark.sanitized

RULE = "-" * 79 + "\n"


def test_all_reports_show_the_same_stacks(recorder, workloads, unit):
    recorder.run("operf", "-g", workloads.build("basic.c", "-O2", "-fomit-frame-pointer"), unit)
    stacks = folded(recorder)
    samples = sum(stacks.values())
    hot = through(stacks, "main", "outer", "hot75")
    assert 0.65 < hot / samples < 0.85

    report = recorder.report("-c", "--inclusive", "--call-tree")
    assert sum(row["samples"] for row in report.rows) == samples
    totals = {row["symbol"]: row["total_samples"] for row in report["inclusive"]}
    assert totals["main"] == through(stacks, "main")
    assert sum(node["self_samples"] for node in report["call_tree"]) == samples

    blocks = recorder.run("opreport", "-cgf").stdout.split(RULE)
    assert re.search(rf"^  {through(stacks, 'outer', 'hot75')} .*basic\.c:\d+ .* outer\n\d+ .* hot75$",
                     blocks[1], re.MULTILINE)

    tree = recorder.run("opreport", "--call-tree", "-n", "-t", "5").stdout
    assert sum(int(line.split()[2]) for line in tree.splitlines()) == samples
    assert re.findall(r" (main|outer|hot\d+)$", tree, re.MULTILINE) == ["main", "outer", "hot75", "hot25"]
    callers = recorder.run("opreport", "--bottom-up", "-t", "50").stdout
    assert re.findall(r" (main|outer|hot\d+)$", callers, re.MULTILINE) == ["hot75", "outer", "main"]


def test_inlined_functions_are_frames(recorder, workloads, unit):
    recorder.run("operf", "-g", workloads.build("inlines.cpp", "-O2"), unit / 4)
    mix = "unsigned long mix<unsigned long>(unsigned long)"
    assert through(folded(recorder), "main", "run(double)", "scramble()", mix) > 0
    assert f"{mix} (inlined)\n" in recorder.run("opreport", "--inclusive").stdout
    assert mix not in recorder.run("opreport", "-c").stdout


def test_a_session_without_stacks_says_how_to_record_them(recorder, copy_recording, basic, unit):
    copy_recording(basic, unit)
    assert ("basic", "hot75") in folded(recorder)
    assert "operf -g" in recorder.run("opreport", "--call-tree").stderr


def test_folded_stacks_of_two_rates_are_in_proportion_to_time(recorder, workloads, unit):
    for name, rate in (("slow", 250), ("fast", 2000)):
        program = shutil.copy(workloads.build("basic.c"), recorder.home / name)
        recorder.run("operf", "--append", "-g", f"--event=cpu-clock:{10**9 // rate}", program, unit)
    slow, fast = (through(folded(recorder), name) for name in ("slow", "fast"))
    assert slow == pytest.approx(fast, rel=0.2) and fast == pytest.approx(8 * unit, rel=0.2)
