"""opreport's filters, its JSON, and OProfile's text layouts."""

import re
import shutil

import pytest

from .support.terminal import on_terminal

PERCENT = r"[ \d]{2}\.\d{4}|100\.000"


@pytest.fixture
def program(recorder, copy_recording, workloads):
    """libraries.c, recorded."""
    copy_recording("-e", "cpu-clock", workloads.library_user())
    return workloads.library_user()


def table(recorder, *arguments):
    """What follows the header."""
    lines = recorder.run("opreport", *arguments).stdout.splitlines()
    assert lines[0].startswith("CPU: ")
    assert lines[1].startswith("Counted cpu-clock events ")
    return lines[2:]


def test_json_has_the_keys_that_scripts_rely_on(user, workloads):
    user.run("operf", "-e", "cpu-clock", workloads.library_user())
    report = user.report("-l")
    assert (report["driver"], report["nmi"], report["lost"]) == ("perf", False, 0)
    # Without root there is always something that could not be seen, such as the kernel.
    assert (report["warnings"] == []) == (user.run("/usr/bin/id", "-u").stdout == "0\n")
    assert all({"code", "message"} <= warning.keys() for warning in report["warnings"])
    assert report["cpu_ns"] == pytest.approx(400e6, rel=0.2)
    assert {"in_library", "in_program"} <= report.values("symbol")
    assert {"host", "driver", "nmi"} <= report["recordings"][0].keys()
    for row in report.rows:
        assert {"event", "samples", "weight", "application", "image", "image_id", "symbol"} <= row.keys()


@pytest.mark.sanitized
def test_every_view_has_the_same_total(recorder, program):
    views = [[], ["-l"], ["-d"], ["-l", "-g"], ["-l", "-d", "-g"], ["--tree"],
             *([f"--group-by={group}"] for group in ("process", "thread", "cgroup"))]
    assert len({recorder.report(*view)["samples"] for view in views}) == 1


def test_the_image_summary_nests_libraries_under_their_application(recorder, program):
    lines = table(recorder)
    assert lines[1:3] == ["  samples|      %|", "-" * 18]
    assert lines[3] == f"{recorder.report()['samples']:9} 100.000 libraries"
    assert lines[5:7] == ["\t  samples|      %|", "\t" + "-" * 18]
    assert re.fullmatch(rf"\t[ \d]{{9}} ({PERCENT}) libbusy\.so", lines[7])
    assert re.fullmatch(rf"\t[ \d]{{9}} ({PERCENT}) libraries", lines[8])


def test_the_symbol_table_agrees_with_json(recorder, program):
    report = recorder.report("-l")
    lines = table(recorder, "-l")
    assert lines[0] == "samples  %        image name               symbol name"
    for line, image, symbol in zip(lines[1:], ("libbusy.so", "libraries"), ("in_library", "in_program")):
        (samples,) = [row["samples"] for row in report.rows if row["symbol"] == symbol]
        assert line == f"{samples:<9}{report.shares('symbol')[symbol]:7.4f}  {image:<25}{symbol}"


def test_debug_info_adds_where_a_function_starts(recorder, workloads, program):
    lines = table(recorder, "-l", "-g")
    assert lines[0].startswith("samples  %        linenr info                 image name")
    assert lines[1].split()[2] == f"libbusy.c:{workloads.line_of('libbusy.c', 'void in_library')}"


def test_details_add_up_to_their_symbol(recorder, program):
    lines = table(recorder, "-d")
    assert lines[0].startswith("vma      samples  %        ")
    assert lines[1].endswith(" in_library")
    end = next(number for number, line in enumerate(lines) if line.endswith(" in_program"))
    details = [line.split() for line in lines[2:end] if line.startswith("  ")]
    assert len(details) == end - 2
    assert details == sorted(details)
    assert sum(int(detail[1]) for detail in details) == int(lines[1].split()[1])
    assert sum(float(detail[2]) for detail in details) == pytest.approx(100, abs=0.01)


def test_a_filter_is_a_path_a_link_or_a_glob(recorder, workloads, program):
    library = workloads.busy_library()
    (recorder.home / "link").symlink_to(library)
    for word in (library, "./link", "*/libbusy.so", "*busy*", f"lib-image:{library}"):
        assert recorder.report(word).values("image") == {str(library)}


def test_an_applications_name_brings_its_libraries(recorder, workloads, program):
    assert {str(program), str(workloads.busy_library())} <= recorder.report(program).values("image")


def test_several_filters_add_up(recorder, workloads, basic):
    others = [workloads.build("cpp_names.cpp"), workloads.build("thread_chain.c")]
    recorder.run("operf", "sh", "-c", f"{basic} 25; {others[0]} 25; {others[1]} 25")
    assert recorder.report(*others).values("application") == {str(other) for other in others}


def test_an_odd_file_name_stays_text(recorder, basic):
    odd = recorder.home / 'a "b"\\\x1b[2J\n'
    odd.write_bytes(basic.read_bytes())
    odd.chmod(0o755)
    recorder.run("operf", odd, 25)
    assert str(odd) in recorder.report().values("image")
    assert r'a "b"\\x1b[2J\x0a' in recorder.run("opreport").stdout


def test_a_terminal_gets_aligned_columns_and_names_that_fit(recorder, workloads, unit):
    # Two programs, or there might be no column of images.
    program, other = (shutil.copy(workloads.build("cpp_names.cpp"), recorder.home / (name * 8))
                      for name in ("long-name-", "next-name-"))
    recorder.run("operf", "-g", "sh", "-c", f"{program} {unit / 10}; {other} {unit / 10}")
    for options in (["-lg"], ["-c"], ["--inclusive"]):
        lines = on_terminal(recorder, "opreport", *options, columns=100).splitlines()[2:]
        assert len(lines) == len(table(recorder, *options))
        assert max(map(len, lines)) <= 100 < max(map(len, table(recorder, *options)))
        start = lines[0].index("symbol name")
        assert all(re.match(r"  (  )?\S", line[start - 2:]) for line in lines if not line.startswith("--"))
    assert str(program) in on_terminal(recorder, "opreport", "-cf", columns=100)
    assert program.name in on_terminal(recorder, "opreport", "-c", columns=100, COLUMNS="5000")


def test_an_event_is_described_by_the_recordings_that_have_it(recorder, basic):
    def counted(*words):
        return {line for line in recorder.run("opreport", *words).stdout.splitlines() if "Counted" in line}

    recorder.run("operf", "-e", "cpu-clock", basic, 10)
    recorder.run("operf", "-e", "page-faults:1", basic, 10)
    (clock,), (faults,) = counted("session:previous"), counted()
    assert counted("session:previous,current") == {clock, faults}


@pytest.mark.sanitized
def test_two_runs_are_compared_though_their_periods_differ(recorder, basic, unit):
    recorder.run("operf", "-e", "cpu-clock:500000", basic, unit / 5)
    recorder.run("operf", "-e", "cpu-clock:1000000", basic, unit / 5)
    old, new = (recorder.report("-l", *words).shares("symbol") for words in (["session:previous"], []))
    lines = table(recorder, "-l", "{", "session:previous", "}", "{", "}")
    assert lines[0].startswith("samples  %        diff %    ")
    changes = {line.split()[-1]: line.split()[2] for line in lines[1:]}
    for symbol in ("hot75", "hot25"):
        assert float(changes[symbol]) == pytest.approx(100 * (new[symbol] / old[symbol] - 1), abs=0.001)


def test_the_clocks_source_is_not_claimed_for_another_event(recorder, basic):
    recorder.run("operf", "-e", "cpu-clock,page-faults:1", basic, 10)
    _, clock, faults, *_ = recorder.run("opreport").stdout.splitlines()
    assert "NMI" in clock and "NMI" not in faults and "driver" in faults
