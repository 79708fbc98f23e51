"""Runs a command with a terminal for its standard output, or its standard error."""

import contextlib
import os
import select
import subprocess
import termios
import time


def on_terminal(shell, program, *arguments, columns=0, **variables):
    """What the user sees of standard output."""
    reader, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    with subprocess.Popen([shell.bindir / program, *arguments], cwd=shell.home, stdout=terminal,
                          env={"TERM": "xterm", **variables}) as process, open(reader, "rb", 0) as screen:
        os.close(terminal)
        seen = b""
        try:
            while chunk := screen.read(65536):
                seen += chunk
        except OSError:  # How a terminal says that its last writer has gone.
            pass
    assert process.returncode == 0
    return seen.decode().replace("\r\n", "\n")


def errors_on_terminal(shell, program, *arguments, until, columns=80, **variables):
    """All that is sent to a terminal on standard error. Standard input ends once `until` has been seen."""
    reader, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    with subprocess.Popen([shell.bindir / program, *arguments], cwd=shell.home, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=terminal, env=variables) as process, \
            open(reader, "rb", 0) as screen:
        os.close(terminal)
        seen = b""
        deadline = time.monotonic() + 120
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline:
                seen += screen.read(65536) if select.select([screen], [], [], 1)[0] else b""
                if until.encode() in seen:
                    process.stdin.close()
    assert process.returncode == 0, seen
    return seen.decode()


def left_on_screen(sent):
    """The lines that remain, once carriage returns have let text overwrite text."""
    lines = []
    for line in sent.split("\n"):
        shown = ""
        for piece in line.split("\r"):
            shown = piece + shown[len(piece):]
        lines.append(shown.rstrip())
    return "\n".join(lines)
