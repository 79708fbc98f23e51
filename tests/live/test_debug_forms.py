"""Names, lines and inlined functions are right however a program is linked and wherever its debug data is."""

import re
import subprocess

import pytest

SPLIT_OFF = "objcopy --only-keep-debug a a.debug; objcopy --strip-all --add-gnu-debuglink=a.debug a"
DWZ = "cp a b; dwz --multifile=common --relative a b"
MINI_DEBUG_INFO = ("objcopy --only-keep-debug a mini; objcopy --strip-debug mini; xz mini;"
                   "objcopy --strip-all --add-section .gnu_debugdata=mini.xz a")

# The compiler, and what is done to the program afterwards.
FORMS = {
    "bfd": ("gcc -fuse-ld=bfd", ""),
    "gold": ("gcc -fuse-ld=gold", ""),
    "lld": ("gcc -fuse-ld=lld", ""),
    "mold": ("gcc -fuse-ld=mold", ""),
    "static-pie": ("gcc -static-pie", ""),
    "32-bit-static": ("gcc -m32 -static", ""),
    "clang-dwarf4": ("clang -gdwarf-4", ""),
    "clang-split": ("clang -gdwarf-5 -gsplit-dwarf", ""),
    "gcc-split-dwarf4": ("gcc -gdwarf-4 -gsplit-dwarf", ""),
    "lto": ("gcc -flto", ""),
    "zlib": ("gcc -gz", ""),
    "zstd": ("gcc", "objcopy --compress-debug-sections=zstd a"),
    "dwz": ("gcc -gdwarf-4", DWZ),
    "dwz-and-debug-link": ("gcc", f"{DWZ}; {SPLIT_OFF}"),
}


def build(shell, workloads, compiler, afterwards=""):
    source = workloads.sources / "basic.c"
    script = f"{compiler} -O1 -g -c {source} -o a.o; {compiler} -O1 -g a.o -o a; {afterwards}"
    subprocess.run(["sh", "-ec", script], cwd=shell.home, check=True)
    return shell.home / "a"


def own_names(report, program):
    return {row["symbol"] for row in report.rows if row["image"] == str(program)}


def assert_nameless(names):
    assert names and all(re.fullmatch(r"sub_[0-9a-f]+|\[unknown]|.*@plt", name) for name in names)


def assert_names_and_lines(report, workloads):
    report.assert_own_shares("symbol", {"hot75": 75, "hot25": 25})
    report.assert_own_shares("file", {str(workloads.sources / "basic.c"): 100})
    report.assert_own_shares("line", {workloads.line_of("basic.c", "The loop of hot75"): 75,
                                      workloads.line_of("basic.c", "The loop of hot25"): 25})


@pytest.mark.parametrize("form", FORMS)
def test_names_and_lines(recorder, workloads, unit, form):
    program = build(recorder, workloads, *FORMS[form])
    recorder.run("operf", program, unit)
    program.unlink()  # The report has only the kept copy, which lies elsewhere.
    assert_names_and_lines(recorder.report("-d", "-g", "--inlines"), workloads)


@pytest.mark.sanitized
def test_mini_debug_info_gives_names(recorder, workloads, unit):
    recorder.run("operf", build(recorder, workloads, "gcc", MINI_DEBUG_INFO), unit)
    recorder.report("-l").assert_own_shares("symbol", {"hot75": 75, "hot25": 25})


def record_inlined_code(shell, workloads, flags, afterwards):
    """Compiles in objects/, and runs the program from bin/."""
    source = workloads.sources / "inlines.cpp"
    script = (f"mkdir objects bin; cd objects; g++ -O2 -g {flags} -c {source} -o a.o; g++ a.o -o a;"
              f"{afterwards}; mv a ../bin")
    subprocess.run(["sh", "-ec", script], cwd=shell.home, check=True)
    shell.run("operf", "bin/a", 20)


def inlined_names(report):
    return {row["symbol"].partition("(")[0] for row in report.rows if row["inlined"]}


@pytest.mark.sanitized
@pytest.mark.parametrize("flags, afterwards", [
    ("-gsplit-dwarf", "mv a.dwo ../bin"), ("-gsplit-dwarf -gdwarf-4", "dwp -e a -o ../bin/a.dwp; rm a.dwo"),
    ("", "cp a b; dwz --dwarf-5 -m ../bin/common -M common a b")], ids=["dwo", "dwp", "supplementary"])
def test_inlined_functions_come_from_files_beside_the_binary(recorder, workloads, flags, afterwards):
    record_inlined_code(recorder, workloads, flags, afterwards)
    report = recorder.report("--inlines")
    assert any("mix" in name for name in inlined_names(report)) and "no-inlines" not in report.warnings()
    recorder.run("oparchive", "-o", "copy")
    recorder.run("/bin/rm", "-r", "bin", "objects")
    assert recorder.report("--inlines", "archive:copy").rows == report.rows
    assert "was not found" in recorder.report("--inlines").warnings()["no-inlines"]
    assert "no-inlines" not in recorder.report("-g").warnings()


def test_a_dwo_file_of_another_build_is_named(recorder, workloads):
    rebuild = "echo 'int x;' | gcc -g -gsplit-dwarf -xc -c - -o a.o"
    record_inlined_code(recorder, workloads, "-gsplit-dwarf", rebuild)
    report = recorder.report("--inlines")
    assert "objects/a.dwo is from another build" in report.warnings()["no-inlines"]
    assert not any("mix" in name for name in inlined_names(report))


def test_a_stripped_binary_does_not_miss_its_dwz_file(recorder, workloads):
    afterwards = f"{DWZ}; rm common; objcopy --strip-all --keep-section=.gnu_debugaltlink a"
    recorder.run("operf", build(recorder, workloads, "gcc", afterwards), 10)
    assert "no-inlines" not in recorder.report("--inlines").warnings()


@pytest.mark.parametrize("change", ["cp /bin/true a.debug", "truncate --size=2000 a.debug"])
def test_a_debug_file_that_does_not_match_is_named(recorder, workloads, change):
    recorder.run("operf", build(recorder, workloads, "gcc", f"{SPLIT_OFF}; {change}"), 10)
    for options, code in (("-l", "no-names"), ("-g", "no-lines"), ("--inlines", "no-lines")):
        assert f"{recorder.home}/a.debug is from another build" in recorder.report(options).warnings()[code]
    assert "no-lines" not in recorder.report("-l").warnings()
