"""opannotate's assembly, --inlined-at, its checks of sources, and its look on a terminal."""

import os
import re
import shutil
import subprocess

import pytest

from .support import terminal
from .support.report import annotated_lines

COLOUR = re.compile(r"\x1b\[[\d;]*m")


def instructions(lines):
    """Address: text, from the lines of either tool."""
    matches = (re.fullmatch(r" *([\da-f]+):\t(.*)", line) for line in lines)
    return {int(match[1], 16): match[2] for match in matches if match}


def essence(text):
    """Without the ways in which objdump and Capstone spell one instruction differently."""
    text = re.sub(r"\s|#.*|0x|,1(?=\))|\*1\b", "", text.lower()).replace("cvtsi2sdl", "cvtsi2sd")
    return re.sub(r"(?<!\w)0(?=\()|\+0(?=\])", "", text)


@pytest.mark.sanitized
@pytest.mark.parametrize("flags, options, objdump_options", [
    ((), [], []),
    ((), ["--objdump-params=-M intel"], ["-M", "intel"]),
    (("-m32", "-no-pie", "-fno-pie", "-msse2", "-mfpmath=sse"), [], []),
], ids=["att", "intel", "32-bit"])
def test_assembly_agrees_with_objdump_and_opreport(recorder, copy_recording, workloads, flags, options,
                                                   objdump_options):
    program = workloads.build("basic.c", *flags)
    copy_recording(program, 50)
    output = recorder.run("opannotate", "--assembly", "-i", "hot75", *options, program).stdout
    theirs = recorder.run("/usr/bin/objdump", "--disassemble=hot75", "--no-show-raw-insn", *objdump_options,
                          program).stdout
    lines = annotated_lines(output)
    ours = instructions(line.text for line in lines)
    assert len(ours) > 10
    assert {address: essence(text) for address, text in ours.items()} == \
        {address: essence(text) for address, text in instructions(theirs.splitlines()).items()}
    title = re.search(r"^\w+ <hot75>:$", theirs, re.MULTILINE)[0]
    assert f"\n{title} /* hot75 total: " in output

    rows = recorder.report("-d", "-i", "hot75", program).rows
    assert {int(line.text.split(":")[0], 16): line.samples for line in lines if line.samples} == \
        {int(row["address"], 16): row["samples"] for row in rows}


def test_assembly_comes_from_the_kept_image_under_its_source_lines(recorder, basic):
    program = shutil.copy(basic, recorder.home / "program")
    recorder.run("operf", program, 50)
    shutil.copy("/bin/true", program)
    under = {}
    for line in annotated_lines(recorder.run("opannotate", "-s", "-a", "-i", "hot75").stdout):
        if not instructions([line.text]):
            source = line.text
        under[source] = under.get(source, 0) + line.percent
    assert sum(percent for text, percent in under.items() if "The loop of hot75" in text) > 90


def test_the_vdso_is_disassembled(recorder, workloads):
    recorder.run("operf", workloads.build("vdso_calls.c"))
    output = recorder.run("opannotate", "--assembly", "lib-image:[vdso]").stdout
    assert "[vdso]:     file format elf64-x86-64" in output
    assert ".byte" not in output
    in_vdso = sum(row["samples"] for row in recorder.report("lib-image:[vdso]").rows)
    assert sum(line.samples for line in annotated_lines(output)) == in_vdso > 0


@pytest.mark.sanitized
def test_inlined_code_is_charged_to_the_line_that_calls_it(recorder, workloads):
    program = workloads.build("inlines.cpp", "-O2")
    recorder.run("operf", program, 200)

    def share(marker, *options):
        output = recorder.run("opannotate", "--source", *options, f"lib-image:{program}").stdout
        (line,) = [line for line in annotated_lines(output) if marker in line.text]
        return line.percent

    assert share("The body of mix") > 10
    assert share("The body of mix", "--inlined-at") == 0
    for marker in ("Line A", "Line B", "Line C"):
        assert share(marker) < 5
        assert share(marker, "--inlined-at") == pytest.approx(100 / 3, abs=6)
    mixed = recorder.run("opannotate", "--assembly", "--inlined-at", "-i", "run(double)").stdout
    assert "Line B" in mixed and "The body of mix" not in mixed


@pytest.mark.parametrize("options", [["-s"], ["-s", "-a"]], ids=["source", "mixed"])
def test_a_checksum_outranks_the_time(recorder, workloads, options):
    for name in ("basic.c", "burn.h"):
        shutil.copy(workloads.sources / name, recorder.home)
    subprocess.run(["clang", "-O1", "-gdwarf-5", "basic.c", "-o", "basic"], cwd=recorder.home, check=True)
    recorder.run("operf", "./basic", 25)
    source = recorder.home / "basic.c"
    original = source.read_bytes()
    built = (recorder.home / "basic").stat().st_mtime

    def warnings(text, age):
        source.write_bytes(text)
        os.utime(source, (built - age, built - age))
        return recorder.run("opannotate", *options, "-i", "hot75").stderr

    assert "basic.c" not in warnings(original, age=-60)
    assert "basic.c" not in warnings(original.replace(b"\n", b"\r\n"), age=-60)
    assert warnings(b"\n" + original, age=60).count("basic.c does not match the checksum") == 1


def on_terminal(shell, *arguments, **variables):
    return terminal.on_terminal(shell, "opannotate", *arguments, **variables)


def test_a_terminal_gets_hot_regions_in_colour(recorder, copy_recording, workloads, basic):
    copy_recording(basic, 50)
    words = ("--source", "-i", "hot75,hot25")
    coloured = on_terminal(recorder, *words)
    plain = COLOUR.sub("", coloured)
    assert re.search(r"\x1b\[1;31m[^\x1b]*The loop of hot75", coloured)
    assert re.search(rf": +{workloads.line_of('basic.c', 'The loop of hot75')}  .*The loop of hot75", plain)
    assert "int main" not in plain
    assert "int main" in on_terminal(recorder, *words, "--all")

    assert on_terminal(recorder, *words, NO_COLOR="1") == plain
    assert on_terminal(recorder, *words, TERM="dumb") == plain
    assert on_terminal(recorder, *words, "--color=never") == plain
    assert on_terminal(recorder, *words, NO_COLOR="") == coloured
    assert on_terminal(recorder, *words, "--color=always", NO_COLOR="1") == coloured
    header, listing = plain.split("\n\n", 1)
    assert re.match(r"\S*basic: \d+( of \d+)? samples, .* elapsed", header)
    assert max(map(len, header.splitlines())) <= 80
    header, piped_listing = recorder.run("opannotate", *words, "--context=3").stdout.split("\n\n", 1)
    assert header.startswith("CPU: ") and piped_listing == listing

    piped = recorder.run("opannotate", *words, env={"TERM": "xterm"}).stdout
    assert "\x1b" not in piped and "int main" in piped

    assembly = on_terminal(recorder, "--assembly", "-i", "hot75", "--context=0")
    assert re.search(r"\x1b\[1;31m +[\da-f]+:\t", assembly)
    assert "\tret" not in assembly
    assert "\tret" in on_terminal(recorder, "--assembly", "-i", "hot75", "--all")
