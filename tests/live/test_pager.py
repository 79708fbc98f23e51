"""A report that is longer than the terminal goes through a pager, with its warnings."""

import pytest

from .support.terminal import at_terminal

MARKING = "sed s/^/paged:/"
LONG = ("opannotate", "--source", "--all", "--color=never")


@pytest.fixture
def recorded(recorder, copy_recording, basic):
    copy_recording(basic, 25)
    return recorder


@pytest.mark.parametrize("command", [("opreport", "-d"), ("opreport", "--diff", "current", "current"), LONG,
                                     ("ophelp",)], ids=" ".join)
def test_only_what_does_not_fit_is_paged(recorded, command):
    plain = at_terminal(recorded, *command, "--no-pager", rows=5, PAGER=MARKING)
    assert "paged:" not in plain
    lines = at_terminal(recorded, *command, rows=5, PAGER=MARKING).splitlines()
    assert sorted(line[6:] for line in lines if line.startswith("paged:")) == sorted(plain.splitlines())
    assert "paged:" not in at_terminal(recorded, *command, rows=5000, PAGER=MARKING)
    assert "paged:" not in recorded.run(*command, env={"PAGER": MARKING, "LINES": "5"}).stdout


def test_the_pager_can_be_chosen_or_turned_off(recorded):
    plain = at_terminal(recorded, *LONG, "--no-pager")
    for variables in ({"PAGER": ""}, {"PAGER": "cat"}, {"PAGER": MARKING, "OPKIN_PAGER": ""},
                      {"TERM": "dumb"}, {"PATH": "/no/pagers/here"}):
        assert sorted(at_terminal(recorded, *LONG, **variables).splitlines()) == sorted(plain.splitlines())
    assert "paged:" in at_terminal(recorded, *LONG, PAGER="false", OPKIN_PAGER=MARKING)
    background = f"set -m; {recorded.bindir}/{' '.join(LONG)} & wait"
    seen = at_terminal(recorded, "/bin/bash", "-c", background, PAGER=MARKING)
    assert "int main" in seen and "paged:" not in seen


def test_a_pager_that_fails_loses_nothing(recorded):
    seen = at_terminal(recorded, *LONG, PAGER="no-such-pager")
    assert "the pager 'no-such-pager' failed" in seen and "int main" in seen
    assert "failed" not in at_terminal(recorded, *LONG, PAGER="head -1; exit 1")


def test_warnings_are_paged_first_unless_they_were_redirected(recorded):
    words = ("opreport", "-d", "comm:basic,absent")
    paged = [line for line in at_terminal(recorded, *words, rows=5, PAGER=MARKING).splitlines()
             if line.startswith("paged:")]
    notices, header, _ = "\n".join(paged).partition(" CPUs busy")
    assert header and "warning: nothing in the session matches" in notices
    quiet = recorded.through("/bin/sh", "-c", 'exec "$@" 2>/dev/null', "sh")
    seen = at_terminal(quiet, *words, rows=5, PAGER=MARKING)
    assert seen.startswith("paged:") and "warning" not in seen


def test_less_shows_the_start_in_colour_and_outlives_ctrl_c(recorded):
    seen = at_terminal(recorded, "opannotate", "--source", "--all", until="cpu-clock", keys=("\x03", "q"),
                       rows=12, LESS="-i")
    assert " samples, " in seen and "int main" not in seen and "ESC" not in seen
