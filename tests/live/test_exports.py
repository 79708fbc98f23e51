"""The programs that our exports are for read them, and get opreport's own numbers."""

import collections
import csv
import gzip
import re
import shutil

import pytest

from .support.browser import Page
from .support.exports import (callgrind_costs, csv_rows, export, flame_boxes, pprof, pprof_costs,
                              pprof_labels, read_with, speedscope_profiles)
from .support.stacks import folded, through

EXPORTS = ["svg", "pprof", "speedscope", "callgrind", "csv"]
MIX = "unsigned long mix<unsigned long>(unsigned long)"
TWO_EVENTS = "--events=cpu-clock:1000000,page-faults:1"
NAMES = ["main", "descend", "leaf", "step0", "step7", "run(double)", "__libc_start_main"]


@pytest.fixture
def mixed(recorder, copy_recording, workloads):
    """Three programs: with recursion, with mutual recursion, and with inlined code."""
    copy_recording("-g", "--event=cpu-clock", "sh", "-c",
                   f"{workloads.build('recursion.c')} 100 20; {workloads.build('many_stacks.c')} 100; "
                   f"{workloads.build('inlines.cpp', '-O2')} 40; exit")
    return recorder


@pytest.fixture
def simple(recorder, copy_recording, basic):
    copy_recording("-g", basic, 60)
    return recorder


def reported(shell, *arguments, measure="samples"):
    """Own and inclusive costs by name."""
    costs = collections.defaultdict(lambda: (0, 0))
    for row in shell.report("--inclusive", *arguments)["inclusive"]:
        own, total = costs[row["symbol"]]
        costs[row["symbol"]] = (own + row[f"self_{measure}"], total + row[f"total_{measure}"])
    return dict(costs)


def some(costs, names):
    return {name: costs[name] for name in names}


def column_sum(rows, title, **fields):
    return sum(int(row[title]) for row in rows if fields.items() <= row.items())


@pytest.mark.sanitized
def test_pprof_gets_own_and_inclusive_costs(mixed):
    path, report = export(mixed, "pprof"), mixed.report()
    total, costs = pprof_costs(mixed, path)
    assert total == sum(own for own, _ in costs.values()) == report["samples"]
    assert some(costs, NAMES + [MIX]) == some(reported(mixed), NAMES + [MIX])
    total, costs = pprof_costs(mixed, path, "-unit=ns", index="cpu")
    assert total == report["events"][0]["weight"]
    assert some(costs, NAMES) == some(reported(mixed, measure="weight"), NAMES)

    _, real = pprof_costs(mixed, path, "-noinlines")
    assert MIX not in real
    assert real["run(double)"][0] == mixed.report("-i", "run(double)")["samples"]
    total, _ = pprof_costs(mixed, export(mixed, "pprof", "comm:recursion", "-i", "leaf"))
    assert total == reported(mixed, "comm:recursion")["leaf"][1]


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-fuse-ld=lld",)], ids=["pie", "no-pie", "lld"])
def test_pprof_finds_the_build_the_lines_and_the_code(recorder, workloads, flags):
    program = workloads.build("basic.c", "-Wl,--build-id", *flags)
    recorder.run("operf", program, 50)
    path = export(recorder, "pprof")
    build_id = re.search(r"Build ID: (\w+)", read_with(recorder, "readelf", "-n", program).stdout)[1]
    assert f"File: basic\nBuild ID: {build_id}\n" in pprof(recorder, path, "-top")

    rows = recorder.report("-d", "-g", "-i", "hot75").rows
    hottest = max(rows, key=lambda row: row["samples"])
    _, lines = pprof_costs(recorder, path, "-lines")
    assert lines[f"hot75 {hottest['file']}:{hottest['line']}"][0] == sum(
        row["samples"] for row in rows if row["line"] == hottest["line"])
    code = pprof(recorder, path, "-disasm=hot75", "-sample_index=samples")
    assert re.search(rf"^ +{hottest['samples']} +\d+ +{hottest['address'][2:]}: ", code, re.MULTILINE)


def test_pprof_labels_say_who_ran(mixed):
    labels = pprof_labels(mixed, export(mixed, "pprof"))
    rows = mixed.report("--group-by=thread,cgroup").rows
    for label, key in [("process", "process_comm"), ("pid", "pid"), ("tid", "tid"), ("cgroup", "cgroup")]:
        expected = collections.Counter()
        for row in rows:
            expected[str(row[key])] += row["samples"] if row[key] is not None else 0
        assert labels[label] == +expected
    assert labels["thread"]["recursion"] == mixed.report("comm:recursion")["samples"]
    assert len(labels["pid"]) >= 3
    merged = pprof_labels(mixed, export(mixed, "pprof", "--merge=tgid"))
    assert merged.keys() & {"pid", "tid", "thread"} == {"thread"}


@pytest.mark.sanitized
def test_callgrind_annotate_gets_own_and_inclusive_costs(mixed, workloads):
    path, report, expected = export(mixed, "callgrind"), mixed.report(), reported(mixed)
    total, own = callgrind_costs(mixed, path)
    _, inclusive = callgrind_costs(mixed, path, "--inclusive=yes")
    assert total == own.total() == report["samples"]
    assert {name: (own[name], inclusive[name]) for name in NAMES} == some(expected, NAMES)
    assert (own[f"{MIX} (inlined)"], inclusive[f"{MIX} (inlined)"]) == expected[MIX]
    assert callgrind_costs(mixed, path, event="cpu_clock")[1].total() == report["events"][0]["weight"]

    source = read_with(mixed, "callgrind_annotate", "--show=samples", "--show-percs=no", path).stdout
    line = workloads.line_of("inlines.cpp", "The body of mix.")
    samples = sum(row["samples"] for row in mixed.report("-d", "-g", "-i", "run(double)").rows
                  if row["line"] == line and row["file"].endswith("inlines.cpp"))
    assert re.search(rf"^ *{samples} .*// The body of mix\.$", source, re.MULTILINE)


@pytest.mark.sanitized
def test_speedscope_has_every_stack(mixed):
    report, expected = mixed.report(), reported(mixed, measure="weight")
    ((name, stacks),) = speedscope_profiles(export(mixed, "speedscope")).items()
    assert name == f"sh: {report['samples']} samples of cpu-clock"
    assert stacks.total() == report["events"][0]["weight"]
    for name in NAMES:
        own = sum(weight for stack, weight in stacks.items() if stack[-1] == name)
        assert (own, through(stacks, name)) == expected[name]
    assert through(stacks, "main", *["descend"] * 20, "leaf") > 0


@pytest.mark.sanitized
def test_groups_are_the_same_in_every_export(mixed):
    groups = collections.Counter()
    for stack, samples in folded(mixed, "--group-by=process").items():
        groups[stack[0]] += samples
    assert len(groups) >= 3

    def grouped(format):
        return export(mixed, format, "--group-by=process")

    assert {box.name: box.samples for box in flame_boxes(grouped("svg")) if box.depth == 1} == groups
    costs = pprof_costs(mixed, grouped("pprof"))[1]
    assert {name: costs[name][1] for name in groups} == groups
    assert some(callgrind_costs(mixed, grouped("callgrind"), "--inclusive=yes")[1], groups) == groups
    assert set(speedscope_profiles(grouped("speedscope"))) == {
        f"{name}: {samples} samples of cpu-clock" for name, samples in groups.items()}
    rows = csv_rows(mixed, "--group-by=process")
    assert {name: column_sum(rows, "samples", pid=name.rsplit("-")[-1]) for name in groups} == groups


@pytest.mark.sanitized
def test_several_events_go_where_there_is_room(recorder, basic):
    recorder.run("operf", TWO_EVENTS, basic, 30)
    clock, faults = (event["samples"] for event in recorder.report()["events"])
    assert clock > 0 and faults > 0
    path = export(recorder, "pprof")
    assert pprof_costs(recorder, path, index="cpu-clock-samples")[0] == clock
    assert pprof_costs(recorder, path, index="page-faults-samples")[0] == faults
    assert callgrind_costs(recorder, export(recorder, "callgrind"),
                           event="page_faults_samples")[1].total() == faults
    assert list(speedscope_profiles(export(recorder, "speedscope"))) == [
        f"basic: {clock} samples of cpu-clock", f"basic: {faults} samples of page-faults"]
    rows = csv_rows(recorder, "-l")
    assert (column_sum(rows, "cpu-clock samples"), column_sum(rows, "page-faults samples")) == (clock, faults)
    assert "showing cpu-clock" in recorder.run("opreport", "--format=svg").stderr
    assert flame_boxes(export(recorder, "svg", "event:page-faults"))[0].samples == faults


@pytest.mark.sanitized
def test_csv_has_the_rows_of_the_text(mixed):
    for options in (["-l"], ["-l", "-t", "2"], ["-l", "--sort=symbol", "-r"], ["-i", "leaf,main"]):
        text = [line.split() for line in mixed.run("opreport", "-n", *options).stdout.splitlines()]
        rows = csv_rows(mixed, *options)
        assert [row["samples"] for row in rows] == [words[0] for words in text]
        assert [float(row["percent"]) for row in rows] == pytest.approx(
            [float(words[1]) for words in text], abs=1e-3)
    samples = mixed.report()["samples"]
    assert column_sum(csv_rows(mixed), "samples") == samples
    assert csv_rows(mixed, "-a")[-1]["cumulative_samples"] == str(samples)
    options = ["-d", "-g", "-f", "comm:recursion", "-i", "leaf"]
    keys = ["samples", "weight", "image", "address", "file", "line"]
    assert sorted([row[key] for key in keys] for row in csv_rows(mixed, *options)) == sorted(
        [str(row[key]) for key in keys] for row in mixed.report(*options).rows)


@pytest.mark.sanitized
def test_csv_of_stacks_and_tasks(mixed):
    stacks, expected = folded(mixed), reported(mixed)
    rows = csv_rows(mixed, "--inclusive")
    assert {name: tuple(column_sum(rows, f"{cost}_samples", symbol=name) for cost in ("self", "total"))
            for name in NAMES} == some(expected, NAMES)

    rows = csv_rows(mixed, "-c")
    assert column_sum(rows, "samples", relation="self") == stacks.total()
    arc = through(stacks, "descend", "leaf")
    assert column_sum(rows, "samples", symbol="leaf", relation="caller", other_symbol="descend") == arc > 0
    assert column_sum(rows, "samples", symbol="descend", relation="callee", other_symbol="leaf") == arc

    for report in ("--call-tree", "--tree"):
        rows = csv_rows(mixed, report)
        assert column_sum(rows, "total_samples", parent="") == stacks.total()
        below = collections.Counter()
        for row in rows:
            below[row["parent"]] += int(row["total_samples"])
        assert all(int(row["total_samples"]) == int(row["self_samples"]) + below[row["id"]] for row in rows)
    assert [row["comm"] for row in rows] == ["sh", "recursion", "many_stacks", "inlines"]
    assert min(float(row["total_percent"]) for row in csv_rows(mixed, "--bottom-up", "-t", "20")) >= 20


@pytest.mark.sanitized
def test_a_flame_graph_has_exact_samples_and_true_widths(simple):
    stacks = folded(simple)
    root, *boxes = flame_boxes(export(simple, "svg"))
    assert (root.name, root.samples) == ("all", stacks.total())
    hot = max((box for box in boxes if box.name == "hot75"), key=lambda box: box.samples)
    assert hot.samples == through(stacks, "main", "outer", "hot75")
    weights = reported(simple, measure="weight")
    assert hot.width / root.width == pytest.approx(
        weights["hot75"][1] / simple.report()["events"][0]["weight"], abs=0.01)

    names = [box.name for box in flame_boxes(export(simple, "svg", "-t", "50"))]
    assert "hot75" in names and "hot25" not in names and names[-1].endswith(" below 50%")
    upward = [box for box in flame_boxes(export(simple, "svg", "--bottom-up", "-t", "50")) if box.samples]
    assert [box.name for box in upward[:4]] == ["all", "hot75", "outer", "main"]
    assert upward[1].samples == reported(simple)["hot75"][0]


def test_a_flame_graph_without_stacks_has_images_and_functions(recorder, workloads):
    recorder.run("operf", workloads.library_user(), 50)
    path = export(recorder, "svg")
    depths = {(box.name, box.depth) for box in flame_boxes(path)}
    assert {("libraries", 1), ("libbusy.so", 2), ("in_library", 3), ("in_program", 3)} <= depths
    assert "no call stacks" in path.read_text()


def test_a_flame_graph_zooms_and_searches(simple, browser):
    page = Page(browser, export(simple, "svg"))

    def box(name):
        return browser.find_element("xpath", f"//*[@class][*[local-name()='text']='{name}']/*[2]")

    whole, cold, hot = box("all"), box("hot25"), box("hot75")
    assert cold.rect["width"] < whole.rect["width"] / 2
    page.actions().click(cold).perform()
    assert cold.rect["width"] == pytest.approx(whole.rect["width"], abs=1)
    assert not hot.is_displayed()
    page.press("ESCAPE", "/", "HoT75")
    assert hot.is_displayed()
    share = 100 * reported(simple, measure="weight")["hot75"][1] / simple.report()["events"][0]["weight"]
    assert float(re.search(r"[\d.]+", page.text("#status"))[0]) == pytest.approx(share, abs=0.06)


def test_command_lines_are_exported_only_when_asked_for(recorder, basic):
    recorder.run("operf", "-g", basic, 20, "hunter2")
    for format in EXPORTS:
        for options in ([], ["--cmdline"]):
            for rows in (["--tree"], ["--group-by=process"]) if format == "csv" else ([],):
                data = export(recorder, format, *options, *rows).read_bytes()
                text = gzip.decompress(data) if format == "pprof" else data
                assert (b" 20 hunter2" in text) == bool(options), (format, options)


def test_no_option_is_passed_over_in_silence(simple):
    for format, option in [("svg", "--show-address"), ("pprof", "--threshold=1"), ("speedscope", "--tree"),
                           ("callgrind", "--bottom-up"), ("csv", "--global-percent"), ("csv", "--cmdline"),
                           ("folded", "--cmdline"), ("pprof", "--no-source")]:
        notices = simple.run("opreport", f"--format={format}", "-o", "out", option).stderr
        assert f"{option.split('=')[0]} has no effect" in notices
    for format in EXPORTS:
        assert "no effect" not in simple.run("opreport", f"--format={format}", "-gf", "-o", "out").stderr
        assert "differential report cannot be combined with --format" in simple.refusal(
            "opreport", f"--format={format}", "-o", "out", "{", "session:current", "}", "{", "}")
    assert "--format=json" in simple.refusal("opreport", "--format=csv", "--stats")


@pytest.mark.parametrize("separator", [",", ";"])
def test_no_csv_field_is_a_formula_with_either_separator(recorder, basic, separator):
    recorder.run("operf", shutil.copy(basic, recorder.home / 'x;=1+1;"@y'), 10)
    text = recorder.run("opreport", "--format=csv").stdout
    fields = [field for row in csv.reader(text.splitlines(), delimiter=separator) for field in row]
    assert "1+1" in text and not [field for field in fields if field.lstrip('" ').startswith(("=", "@"))]
