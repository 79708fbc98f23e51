"""Samples get the right function and line in every kind of image."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest


def assert_basics_names_and_lines(shell, workloads, program):
    shell.report("-l", program).assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    details = shell.report("-l", "-d", "-g", program)
    details.assert_own_shares("file", {str(workloads.sources / "basic.c"): 100})
    details.assert_own_shares("line", {workloads.line_of("basic.c", "The loop of hot75"): 75,
                                       workloads.line_of("basic.c", "The loop of hot25"): 25})


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie", "-static", "-O2", "-m32"])
def test_however_the_program_is_built(recorder, copy_recording, workloads, unit, flags):
    program = workloads.build("basic.c", *flags.split())
    copy_recording(program, unit)
    assert_basics_names_and_lines(recorder, workloads, program)


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie"])
def test_addresses_are_the_linkers(recorder, copy_recording, workloads, unit, flags):
    program = workloads.build("basic.c", *flags.split())
    copy_recording(program, unit)
    table = subprocess.check_output(["nm", "--print-size", program], text=True)
    for symbol in ("hot75", "hot25"):
        entry = re.search(rf"(\w+) (\w+) t {symbol}$", table, re.MULTILINE)
        start, size = int(entry[1], 16), int(entry[2], 16)
        rows = [row for row in recorder.report("-l", "-d", "-g", program).rows if row["symbol"] == symbol]
        assert rows and all(start <= int(row["address"], 16) < start + size for row in rows)


def test_a_shared_library(recorder, workloads, unit):
    program, library = workloads.library_user(), workloads.busy_library()
    recorder.run("operf", program, unit)
    report = recorder.report("-l")
    report.assert_own_shares("symbol", {"in_library": 75, "in_program": 25})
    (row,) = [row for row in report.rows if row["symbol"] == "in_library"]
    assert (row["image"], row["application"]) == (str(library), str(program))


def test_cpp_names_are_demangled(recorder, workloads, unit):
    recorder.run("operf", workloads.build("cpp_names.cpp"), unit)
    names = ["shapes::Grid<int>::fill(double)", "shapes::area(double)", "shapes::area(double, char const*)"]
    recorder.report("-l").assert_own_shares("symbol", dict.fromkeys(names, 100 / 3))


@pytest.mark.parametrize("settings", [[], ["--no-vmlinux"]], ids=["default", "no-vmlinux"])
def test_kernel_functions_are_named_from_kallsyms(daemon, workloads, unit, settings):
    program = workloads.build("in_kernel.c")
    daemon.record(program, unit, settings=["--separate=kernel", *settings])
    shares = daemon.report("-l", program).shares("symbol")
    assert shares["in_user_space"] == pytest.approx(25, abs=3)
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    in_kernel = {name: share for name, share in shares.items() if name in known}
    assert sum(in_kernel.values()) == pytest.approx(75, abs=3)
    assert sum(share for name, share in in_kernel.items() if re.search("chacha|random", name)) > 30


@pytest.mark.root
def test_kernel_names_are_saved_with_the_session(shell, unprivileged, workloads):
    """A reader without root sees only zeros in kallsyms, so the names can only come from the session."""
    shell.run("operf", workloads.build("in_kernel.c"))
    shutil.copytree(shell.home / "oprofile_data", unprivileged.home / "oprofile_data")
    subprocess.run(["chown", "-R", "nobody", unprivileged.home], check=True)
    rows = unprivileged.report("-l").rows
    assert rows == shell.report("-l").rows
    assert any(re.search("chacha|random", row["symbol"]) for row in rows)


def split_off_debug_data(original, program, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", original, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", original, program],
                   check=True)


@pytest.mark.parametrize("place", ["basic.debug", ".debug/basic.debug"])
def test_a_separate_debug_file(recorder, workloads, basic, unit, place):
    program = recorder.home / "basic"
    split_off_debug_data(basic, program, recorder.home / place)
    recorder.run("operf", program, unit)
    assert_basics_names_and_lines(recorder, workloads, program)


def test_another_builds_debug_file_is_not_used(recorder, workloads, basic):
    program, debug_file = recorder.home / "basic", recorder.home / "basic.debug"
    split_off_debug_data(basic, program, debug_file)
    subprocess.run(["objcopy", "--only-keep-debug", workloads.build("server.c"), debug_file], check=True)
    recorder.run("operf", program)
    names = {row["symbol"] for row in recorder.report("-l").rows if row["image"] == str(program)}
    assert names and all(re.fullmatch(r"sub_[0-9a-f]+|\[unknown]|.*@plt", name) for name in names)
