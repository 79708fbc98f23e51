"""With -%, shares are of all samples whatever the filter, and every report says how many a filter left."""

import re
import shutil

import pytest

from .support.exports import csv_rows, export, flame_boxes
from .support.report import annotated_lines, weight_of
from .support.tree import tree_lines

FILTERS = ["-i hot25", "-e hot75", "-x", "comm:basic", "subtree:basic", "basic", "lib-image:*/basic",
           "image-exclude:*/recursion", "comm:basic -e hot75"]


@pytest.fixture
def two(recorder, copy_recording, workloads, basic):
    """A session of two programs. dd spends its time outside its own image, for -x to leave out."""
    copy_recording("-g", "sh", "-c", f"{basic} 50; {workloads.build('recursion.c')} 50 2; "
                   f"{shutil.which('dd')} if=/dev/zero of=/dev/null bs=1 count=50000 2>/dev/null; true")
    return recorder


def share_of(report, symbol, whole):
    weight = weight_of(row for row in report.rows if row["symbol"] == symbol)
    return pytest.approx(100 * weight / whole, abs=0.001)


def first_share(text, symbol):
    """The first percentage on the first line that is the function's own."""
    line = next(line for line in text.splitlines() if re.search(rf" {symbol}\b", line) and "/*" not in line)
    return float(re.search(r"\d+\.\d+", line)[0])


@pytest.mark.parametrize("words", FILTERS)
def test_a_function_keeps_its_share_under_any_filter(two, words):
    everything, left = two.report("-l"), two.report("-l", *words.split())
    assert left["samples"] < left["unfiltered_samples"] == everything["samples"]
    assert left["events"][0]["unfiltered_weight"] == weight_of(everything.rows)

    plain, grand = (two.run("opreport", "-l", *options, *words.split()) for options in ([], ["-%"]))
    assert first_share(plain.stdout, "hot25") == share_of(left, "hot25", weight_of(left.rows))
    assert first_share(grand.stdout, "hot25") == share_of(left, "hot25", weight_of(everything.rows))
    for notices in (plain.stderr, grand.stderr, left.notices):
        assert f"left {left['samples']} of the session's {everything['samples']} samples" in notices
        assert "no effect" not in notices
    assert "filters left" not in everything.notices


@pytest.mark.parametrize("view", ["", "-l", "-d", "-la", "-c", "--inclusive", "--call-tree", "--bottom-up",
                                  "--tree", "-l --group-by=thread"])
def test_every_view_has_shares_of_the_grand_total(two, view):
    def shares(*words):
        rows = csv_rows(two, *view.split(), *words)
        prefix = "total_" if "total_percent" in rows[0] else ""
        return {(row[f"{prefix}weight"], row[f"{prefix}percent"]) for row in rows}

    whole = weight_of(two.report().rows)
    filtered = shares("-%", "comm:basic")
    for weight, percent in filtered:
        assert float(percent) == pytest.approx(100 * int(weight) / whole, abs=0.0001)
    assert filtered != shares("comm:basic")

    result = two.run("opreport", "-n", "-%", "comm:basic", *view.split())
    most = max(float(share) for share in re.findall(r"\b\d+\.\d{3,4}\b", result.stdout))
    basic = 100 * weight_of(two.report("comm:basic").rows) / whole
    assert 0.3 * basic < most <= basic + 0.001 and "no effect" not in result.stderr


def test_the_threshold_goes_by_the_share_that_is_shown(two):
    for view in ("-l", "--inclusive", "--call-tree", "--format=csv", "--format=svg"):
        assert "hot25" in two.run("opreport", view, "-t", "50", "-i", "hot25").stdout
        assert "hot25" not in two.run("opreport", view, "-t", "50", "-i", "hot25", "-%").stdout
    assert [line.name for line in tree_lines(two.run, "-t", "50", "-i", "hot25", "-%")] == ["... 1 more"]


def test_a_column_has_the_total_of_its_own_thread(two):
    def shares(*words):
        (row,) = [row for row in csv_rows(two, "-l", "--separate=thread", *words) if row["symbol"] == "hot25"]
        return {title: share for title, share in row.items() if title.endswith("percent") and float(share)}
    assert shares("-%", "-e", "hot75") == shares() != shares("-e", "hot75")


def test_a_comparison_has_each_sides_total(two):
    everything = two.report("-l")
    result = two.run("opreport", "-l", "-%", "-i", "hot25", "{", "session:current", "}", "{", "}")
    assert first_share(result.stdout, "hot25") == share_of(everything, "hot25", weight_of(everything.rows))
    assert "in the old profile, the filters left" in result.stderr


def test_exports_have_the_grand_total(two):
    everything, left = two.report("-l"), two.report("--inclusive", "-i", "hot25")
    (box,) = [box for box in flame_boxes(export(two, "svg", "-%", "-i", "hot25")) if box.name == "hot25"]
    assert box.tooltip[0].endswith(f" {100 * weight_of(left.rows) / weight_of(everything.rows):.2f}%")
    text = export(two, "callgrind", "-%", "-i", "hot25").read_text()
    assert f"\nsummary: {weight_of(everything.rows)} {everything['samples']}\n" in text
    assert f"the filters left {left['samples']} of" in text


def test_annotations_have_the_grand_total(two):
    def loop(*words):
        lines = annotated_lines(two.run("opannotate", "-s", *words).stdout)
        return next(line.percent for line in lines if "The loop of hot25" in line.text)
    assert loop("-%", "-i", "hot25") == loop() < loop("-i", "hot25")
