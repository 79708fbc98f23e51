"""Stripped code, PLT stubs, the vdso and inlined functions each get one row, under the right name."""

import re
import subprocess

import pytest

MIX = "unsigned long hashing::mix<unsigned long>(unsigned long)"
COUNT_UP = "(anonymous namespace)::Counter::count_up"


def rows_in(report, image):
    return [row for row in report.rows if row["image"] == str(image)]


def rows_named(report, name):
    return [row for row in report.rows if row["symbol"] == name]


@pytest.mark.parametrize("flags", [[], ["-DNOSIZE"]], ids=["plain", "after-a-symbol-without-size"])
def test_a_stripped_function_is_one_row_named_for_its_address(recorder, workloads, unit, flags):
    whole = workloads.build("stripped.c", "-rdynamic", "-fno-toplevel-reorder", *flags)
    program = recorder.home / "stripped"
    subprocess.run(["strip", "-o", program, whole], check=True)
    address = re.search(r"\b0*(\w+) t secret\n", subprocess.check_output(["nm", whole], text=True))[1]
    recorder.run("operf", program, unit / 4)
    report = recorder.report("-l")
    report.assert_own_shares("symbol", {f"sub_{address}": 100})
    assert not report.values("symbol") & {"exported_before", "exported_after", "without_size"}


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=mold"])
def test_plt_stubs_are_named_for_their_targets(recorder, workloads, unit, flags):
    program = workloads.build("plt.c", workloads.build("libtiny.c", "-shared", "-fPIC"), *flags.split())
    # LD_BIND_NOT sends every call through the lazy half of its stub too.
    settings = ["LD_BIND_NOT=1"] if "ibtplt" in flags else []
    recorder.run("operf", "--events=cpu-clock:100000", "/usr/bin/env", *settings, program, unit)
    names = [row["symbol"] for row in rows_in(recorder.report("-l"), program)]
    assert len(names) == len(set(names))
    assert {"tiny@plt", "strlen@plt"} <= set(names)
    assert not {"cold_before@plt", "cold_after@plt"} & set(names)
    # _init has no size, and must not take in the stubs after it. It does run, so it may have a sample.
    sections = subprocess.check_output(["readelf", "-SW", program], text=True)
    start, size = (int(word, 16) for word in re.search(r" \.init +\w+ +(\w+) \w+ (\w+)", sections).groups())
    in_init = [row for row in rows_in(recorder.report("-l", "-d"), program) if row["symbol"] == "_init"]
    assert all(start <= int(row["address"], 16) < start + size for row in in_init)


def test_the_vdsos_entry_point_and_its_body_are_one_row(recorder, workloads, unit):
    recorder.run("operf", workloads.build("vdso.c"), unit / 2)
    rows = [row for row in recorder.report("-l").rows if "vdso" in row["image"] and "/" not in row["image"]]
    (row,) = [row for row in rows if row["symbol"] == "clock_gettime"]
    assert row is rows[0]


@pytest.mark.sanitized
def test_inlined_functions_have_rows_of_their_own(recorder, copy_recording, workloads, unit):
    program = workloads.build("inline_callers.cpp", "-O2")
    copy_recording(program, unit)
    plain = recorder.report("-l")
    plain.assert_shares("symbol", {"first_caller(double)": 25, "second_caller(double)": 50, MIX: 0}, within=6)
    assert "inlined" not in plain.rows[0]

    report = recorder.report("--inlines", "-g")
    report.assert_shares("symbol", {MIX: 50, COUNT_UP: 25, "first_caller(double)": 0}, within=6)
    assert report["samples"] == plain["samples"]
    (mix,) = rows_named(report, MIX)
    definition = workloads.line_of("inline_callers.cpp", "The definition of mix")
    assert mix["inlined"]
    assert (mix["file"], mix["line"]) == (str(workloads.sources / "inline_callers.cpp"), definition)
    assert report.values("inlined") == {True, False}
    assert f"{MIX} (inlined)\n" in recorder.run("opreport", "-l", "--inlines").stdout

    details = recorder.report("--inlines", "-d", "-g", "--include-symbols", MIX)
    assert details["samples"] == mix["samples"]
    assert details.values("line") <= set(range(definition, definition + 4))
    assert not rows_named(recorder.report("--inlines", "--exclude-symbols", COUNT_UP), COUNT_UP)
    (grouped,) = rows_named(recorder.report("--inlines", "--group-by=thread"), MIX)
    assert (grouped["comm"], grouped["samples"]) == ("inline_callers", mix["samples"])


@pytest.mark.sanitized
def test_smart_demangling_shortens_inlined_templates(recorder, copy_recording, workloads, unit):
    copy_recording(workloads.build("inline_callers.cpp", "-O2"), unit)
    noise = re.compile(r"basic_string<char|__cxx11|, std::allocator<int>|"
                       r"__normal_iterator<[^<>]*, std::vector<")
    assert any(noise.search(name) for name in recorder.report("--inlines").values("symbol"))
    smart = recorder.report("--inlines", "--demangle=smart").values("symbol")
    assert not [name for name in smart if noise.search(name)]
    assert any("std::vector<unsigned long>::iterator" in name for name in smart)


def test_a_c_function_is_selected_with_the_compilers_copies_of_it(recorder, basic, unit):
    program = recorder.home / "program"
    recorder.run("/usr/bin/objcopy", "--redefine-sym=hot25=hot75.part.0", basic, program)
    recorder.run("operf", program, unit // 2)
    assert set(recorder.report("-l", "-i", "hot75").shares("symbol")) == {"hot75", "hot75.part.0"}
    assert set(recorder.report("-l", "-i", "hot75", "-e", "hot75.*").shares("symbol")) == {"hot75"}
