"""Slow work shows progress on a terminal, and leaves no trace. A preloaded library holds the work up."""

import re
import shutil

import pytest

from .support.oprofile import Demo
from .support.shell import finish
from .support.terminal import errors_on_terminal, left_on_screen


@pytest.fixture
def slow(workloads):
    library = workloads.build("libslow_files.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE")
    return lambda part: {"LD_PRELOAD": str(library), "SLOW_FILES": part}


@pytest.mark.parametrize("command, slow_files, activity", [
    (["opreport", "-l"], ".samples", "reading samples"),
    (["opreport", "--diff", "current", "current"], "/images/", "naming images"),
    (["opannotate", "--source"], "/images/", "naming images"),
    (["opgprof"], ".samples", "reading samples"),
    (["oparchive", "-o", "copy"], "/images/", "copying images"),
], ids=["opreport", "diff", "opannotate", "opgprof", "oparchive"])
def test_progress_is_shown_and_erased(recorder, copy_recording, basic, slow, command, slow_files, activity):
    copy_recording(basic, 25)
    sent = errors_on_terminal(recorder, *command, until=activity, **slow(slow_files))
    assert re.search(rf"\r{command[0]}: {activity}, \d+% \([1-9]\d* s\)", sent)
    shutil.rmtree(recorder.home / "copy", ignore_errors=True)
    assert left_on_screen(sent) == recorder.run(*command).stderr


def test_importing_shows_progress_clear_of_its_notices(shell, slow):
    demo = Demo(shell.home / "root")
    command = ["opimport", *demo.options, "--output=new", "--verbose"]
    sent = errors_on_terminal(shell, *command, until="copying images", **slow(f"{demo.folder}/libwork.so"))
    assert "\ropimport: copying images" in sent
    shutil.rmtree(shell.home / "new")
    assert left_on_screen(sent) == shell.run(*command).stderr


def test_a_narrow_terminal_gets_a_shorter_line_and_a_pipe_none(recorder, copy_recording, basic, slow):
    copy_recording(basic, 25)
    with recorder.start("opreport", env=slow(".samples")) as piped:  # It is held up for at least as long.
        sent = errors_on_terminal(recorder, "opreport", until="(2 s)", **slow(".samples"))
        assert finish(piped).stderr == left_on_screen(sent)
    sent = errors_on_terminal(recorder, "opreport", until="reading", columns=20, **slow(".samples"))
    assert "\ropreport: reading s\r" in sent
