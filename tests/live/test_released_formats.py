"""A session that a release stored opens, whole, in every later one. Never record these again.

The totals are those of operf's closing lines when tests/data/format-1.tar.gz was made. Its session had three
runs of sample.c: the first was pruned, and the third has CPUs. The second has stacks, some cut short, and was
compacted into a block with a list of offsets. The stream is a fourth run, with stacks.
"""

import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized

SESSION = "--session-dir=format-1/session"


@pytest.fixture
def stored(shell):
    with tarfile.open(Path(__file__).parent.parent / "data/format-1.tar.gz") as archive:
        archive.extractall(shell.home)
    return shell


def test_format_1_has_all_its_samples_and_tasks(stored):
    report = stored.report(SESSION, "--tree")
    assert (report["samples"], report["lost"]) == (2519 + 2396, 0)
    assert [recording["host"] for recording in report["recordings"]] == ["db1", "db1"]
    assert report.warnings().keys() == {"pruned", "cut-stacks"}
    assert "(window: 658)" in report.warnings()["cut-stacks"]
    assert report.warnings()["pruned"].startswith("2783 samples from before 2026-12-2")
    assert [(task["comm"], task["folded"], task["samples"]) for task in report["tasks"][:3]] == [
        ("sample", 0, 2393), ("child", 20, 126), ("sample", 0, 2276)]
    assert len(report.made_by(report.task(pid=19, samples=2276))) == 20
    assert stored.report(SESSION, "cpu:1")["samples"] == 8
    assert stored.report(SESSION, "time:2026-12-25T19:40Z..2026-12-25T19:41Z")["samples"] == 2519 + 2396


def test_format_1_has_its_names_stacks_and_lines(stored):
    assert stored.run("opreport", SESSION, "--format=folded").stdout.splitlines() == [
        "child;[truncated];in_child;spin 120",
        "child;_start;run;in_child;spin 126",
        "sample;[truncated];generated_loop 330",
        "sample;[truncated];in_child;spin 7",
        "sample;[truncated];in_parent;spin 1939",
        "sample;[truncated];with_large_frame;in_parent;spin 658",
        "sample;_start;run;in_child;spin 7",
        "sample;_start;run;in_parent;spin 1357",
        "sample;_start;run;run_generated_code;generated_loop 371"]
    rows = stored.report(SESSION, "-l", "-d", "-g", "--include-symbols=in_parent").rows
    assert {(row["file"], row["line"]) for row in rows} == {("/home/user/sample.c", 12)}


def test_a_stream_of_format_1_can_be_imported(stored):
    stored.run("opimport", "format-1/stream")
    report = stored.report("-l")
    assert (report["samples"], report.warnings()) == (2439, {})
    assert report.values("symbol") == {"in_child", "in_parent", "generated_loop"}
    folded = stored.run("opreport", "--format=folded").stdout
    assert "sample;_start;run;with_large_frame;in_parent;spin " in folded


def test_format_1_can_be_added_to_and_compacted(stored, recorder):
    recorder.run("operf", SESSION, "--append", "--coarsen=1s,2s", "--max-size=1G", "/bin/true")
    assert stored.report(SESSION, "/home/user/sample")["samples"] == 2519 + 2396
