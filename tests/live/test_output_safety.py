"""Names stay text in every format, and no output upsets a terminal or complains of a closed pipe."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from .support.browser import Page
from .support.exports import (callgrind_costs, csv_rows, export, flame_boxes, pprof, pprof_costs,
                              pprof_labels, speedscope_profiles)
from .support.shell import sanitizer_options
from .support.stacks import folded
from .support.terminal import on_terminal

THREADS = {"a b 12/34", r"new\x0aline", "semi;colon", r"bad\xff\xfe", 'café "q"', "</script><b>",
           r"\x1b[31mred", "=1+1,'x'", "<!--<script>", "]]>&amp;"}
FUNCTION = "=odd<i>;,'&name"
RAW_NAME = os.fsdecode(b"@<b>\"';,\n\x1b[2J\xc2\x9b\xff")
NAME = r"""@<b>"';,\x0a\x1b[2J\xc2\x9b\xff"""
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
FORMATS = ["text", "json", "xml", "folded", "html", "svg", "pprof", "speedscope", "callgrind", "csv"]


@pytest.fixture(scope="module")
def record_odd_names(bindir, public_folder, workloads):
    """The program, its source, their folder and its argument have odd names too."""
    @functools.cache
    def session_dir():
        home = Path(tempfile.mkdtemp(dir=public_folder))
        folder = home / RAW_NAME
        folder.mkdir()
        source = shutil.copy(workloads.sources / "odd_names.c", folder / f"{RAW_NAME}.c")
        program = folder / RAW_NAME
        subprocess.run(["gcc", "-O1", "-g", "-pthread", "-I", workloads.sources, "-o", program, source],
                       check=True)
        subprocess.run([bindir / "operf", "-g", program, "30", RAW_NAME], cwd=home,
                       env={"HOME": str(home), **sanitizer_options()}, check=True)
        return home / "oprofile_data"

    return session_dir  # Not yet called: `recorder` may skip the test.


@pytest.fixture
def odd(recorder, record_odd_names):
    shutil.copytree(record_odd_names(), recorder.home / "oprofile_data")
    return recorder


@pytest.mark.sanitized
def test_reports_keep_odd_names(odd):
    report = odd.report("-l", "--group-by=thread", "-i", FUNCTION.replace(",", r"\,"))
    # JSON has its own escapes for control characters.
    assert report.values("comm") == {
        name.replace(r"\x0a", "\n").replace(r"\x1b", "\x1b") for name in THREADS}
    assert report.values("symbol") == {FUNCTION}

    xml = ElementTree.parse(export(odd, "xml", "-dg", "--group-by=thread")).getroot()
    (symbol,) = [symbol for symbol in xml.iter("symboldata") if symbol.get("name") == FUNCTION]
    assert symbol.get("file").endswith(f"/{NAME}/{NAME}.c")

    assert {stack[0] for stack in folded(odd) if stack[-1] == FUNCTION.replace(";", r"\x3b")} == {
        name.replace(";", r"\x3b") for name in THREADS}

    lines = odd.run("opreport", "-lgn", "--group-by=thread").stdout.splitlines()
    assert all(re.match(r"\d+ +[\d.]+ ", line) for line in lines)
    assert all(any(name in line and f"{NAME}.c:" in line and line.endswith(FUNCTION) for line in lines)
               for name in THREADS)


@pytest.mark.sanitized
def test_exports_keep_odd_names(odd):
    # Without the few samples in the code that is inlined in it, which the exports give frames of their own.
    own = sum(row["samples"] for row in odd.report("-l", "--inlines").rows if row["symbol"] == FUNCTION)

    path = export(odd, "pprof", "--cmdline")
    labels = pprof_labels(odd, path)
    assert labels["thread"].keys() >= THREADS
    assert NAME.removesuffix(r"\xff") in labels["process"]  # The kernel keeps 15 bytes.
    assert pprof_costs(odd, path)[1][FUNCTION][0] == own
    assert not CONTROLS.search(pprof(odd, path, "-raw"))

    path = export(odd, "callgrind", "--cmdline")
    assert callgrind_costs(odd, path, "--inclusive=yes")[1].keys() >= THREADS
    assert callgrind_costs(odd, path)[1][FUNCTION] == own

    (stacks,) = speedscope_profiles(export(odd, "speedscope", "--cmdline")).values()
    assert {stack[0] for stack in stacks if stack[-1] == FUNCTION} == THREADS

    rows = csv_rows(odd, "-g", "--group-by=thread", "--cmdline")
    assert not [cell for row in rows for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))]
    rows = [row for row in rows if row["symbol"] == f"'{FUNCTION}"]
    assert {row["comm"].removeprefix("'") for row in rows} == THREADS
    assert {(row["image"], row["file"]) for row in rows} == {(f"'{NAME}", f"'{NAME}.c")}


def test_a_flame_graph_keeps_odd_names(odd, browser):
    path = export(odd, "svg", "-g", "--cmdline", "--group-by=thread")
    boxes = flame_boxes(path)
    assert {box.name.rsplit("-", 1)[0] for box in boxes if box.depth == 1} >= THREADS
    assert {box.tooltip[-2] for box in boxes if box.name == FUNCTION} == {f"in {NAME}"}
    page = Page(browser, path)
    assert (len(page.all("script")), page.all("b, i"), page.text("#title")) == (1, [], NAME)
    page.press("/", "</script>")
    assert page.one(".match title").get_property("textContent").startswith("</script><b>-")


def test_no_control_character_reaches_a_terminal(odd):
    commands = [["opreport", *options.split()] for options in (
        "", "-dgf", "-l --group-by=thread,cgroup", "-cg", "--inclusive", "--call-tree -g --group-by=thread",
        "--tree --group-by=thread", "--format=json -g --tree --group-by=thread --cmdline",
        "--format=xml -dg",
        "--format=folded", "--format=svg --cmdline", "--format=speedscope --cmdline", "--format=html",
        "--format=callgrind --cmdline", "--format=csv -g --group-by=thread")]
    commands += [["opannotate", *options.split()] for options in ("--source", "--assembly", "-sa")]
    for command in commands:
        seen = on_terminal(odd, *command, columns=200, NO_COLOR="1", PAGER="cat").replace("\r\n", "\n")
        assert "x1b[2J" in seen or "u001B[2J" in seen or "x1b[31m" in seen, command
        assert not CONTROLS.search(seen), command
        if "--format=json" in command:
            assert json.loads(seen)["samples"] > 0
    source = odd.run("opannotate", "--source")
    assert '// </script><b id="injected"> & ]]> The marked line.' in source.stdout
    assert not CONTROLS.search(source.stdout + source.stderr)


def test_binary_output_is_refused_on_a_terminal(recorder, copy_recording, basic):
    copy_recording(basic, 25)
    for options in ([], ["-o", "-"], ["-o", "/dev/stdout"]):
        screen, terminal = os.openpty()
        result = subprocess.run([recorder.bindir / "opreport", "--format=pprof", *options], cwd=recorder.home,
                                stdout=terminal, stderr=subprocess.PIPE, text=True, timeout=120)
        os.close(terminal)
        os.close(screen)
        assert result.returncode == 1 and "-o FILE" in result.stderr


@pytest.mark.parametrize("inherit", [
    lambda: signal.signal(signal.SIGPIPE, signal.SIG_DFL),
    lambda: signal.signal(signal.SIGPIPE, signal.SIG_IGN),
    lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])],
    ids=["default", "ignored", "blocked"])
def test_a_closed_pipe_ends_a_tool_quietly(recorder, copy_recording, basic, inherit):
    copy_recording("-g", basic, 60)
    commands = [["opreport", f"--format={format}"] for format in FORMATS]
    commands += [["opreport", "-o", "/dev/stdout"], ["opannotate", "-s"], ["opannotate", "-a"],
                 ["opgprof", "-o", "/dev/stdout"], ["oparchive", "--list-files"]]
    commands = [[*command, "--session-dir=oprofile_data"] for command in commands]
    for tool, *arguments in commands + [["ophelp"], ["opreport", "--help"]]:
        notices = subprocess.run([recorder.bindir / tool, *arguments], cwd=recorder.home, check=True,
                                 capture_output=True).stderr
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([recorder.bindir / tool, *arguments], cwd=recorder.home, stdout=writer,
                                stderr=subprocess.PIPE, preexec_fn=inherit)
        os.close(writer)
        assert result.returncode == -signal.SIGPIPE, (tool, arguments, result.stderr)
        assert notices.startswith(result.stderr)
