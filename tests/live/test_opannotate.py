"""opannotate --source puts samples on the right lines, in OProfile's layout."""

import re

import pytest

from .support.report import annotated_lines
from .support.shell import finish


def assert_loops_hold_the_samples(output):
    lines = annotated_lines(output)
    for function, expected in (("hot75", 75), ("hot25", 25)):
        (loop,) = [line for line in lines if f"The loop of {function}" in line.text]
        assert loop.percent == pytest.approx(expected, abs=3)
        (first,) = [line for line in lines if f"void {function}(" in line.text]
        samples, percent = re.search(rf" /\* {function} total: +(\d+) +([\d.]+) \*/$", first.text).groups()
        assert int(samples) >= loop.samples
        assert float(percent) == pytest.approx(expected, abs=3)


def test_a_program_started_after_the_daemon(daemon, basic, unit):
    daemon.record(basic, unit)
    assert_loops_hold_the_samples(daemon.shell.run("opannotate", daemon.option, "--source", basic).stdout)


def test_a_program_that_was_already_running_while_the_daemon_still_is(daemon, basic, unit):
    with daemon.shell.start_waiting(basic, unit) as program:
        daemon.control("--start")
        finish(program)
    daemon.control("--dump")
    assert_loops_hold_the_samples(daemon.shell.run("opannotate", daemon.option, "--source", basic).stdout)


def test_a_program_under_operf_without_root(unprivileged_recorder, workloads, basic, unit):
    unprivileged_recorder.run("operf", basic, unit)
    output = unprivileged_recorder.run("opannotate", "--source", f"lib-image:{basic}").stdout
    assert_loops_hold_the_samples(output)
    assert output.startswith("/* \n * Command line: ")
    assert f'/* \n * Total samples for file : "{workloads.sources}/basic.c"\n * \n' in output


def test_output_dir_keeps_the_sources_path_and_line_numbers(recorder, copy_recording, workloads, basic, unit):
    copy_recording(basic, unit)
    assert recorder.run("opannotate", "--source", "--output-dir=out", f"lib-image:{basic}").stdout == ""
    source = workloads.sources / "basic.c"
    output = (recorder.home / "out" / source.relative_to("/")).read_text()
    assert_loops_hold_the_samples(output)
    original = source.read_text().splitlines()
    copied = [re.sub(r" /\* \w+ total:.*", "", line[16:]) for line in output.splitlines()[:len(original)]]
    assert copied == original
    assert "Total samples for file" in "".join(output.splitlines()[len(original):])


def test_files_come_hottest_first(recorder, copy_recording, workloads):
    copy_recording("-e", "cpu-clock", workloads.library_user())
    files = re.findall(r'Total samples for file : ".*/(.*)"', recorder.run("opannotate", "--source").stdout)
    assert files[:2] == ["libbusy.c", "libraries.c"]


def test_a_missing_source_gives_a_warning_and_its_totals(recorder, workloads):
    program = workloads.build("basic.c", f"-fdebug-prefix-map={workloads.sources}=/moved/away")
    recorder.run("operf", program)
    result = recorder.run("opannotate", "--source", program)
    assert "/moved/away/basic.c" in result.stderr
    assert 'Total samples for file : "/moved/away/basic.c"' in result.stdout
