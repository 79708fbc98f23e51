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


def at_terminal(shell, program, *arguments, until=None, keys=(), rows=24, status=0, **variables):
    """All that is sent to a controlling terminal. Once `until` has been seen, each of `keys` is typed."""
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (rows, 80))
    command = ["/usr/bin/setsid", "--ctty", *shell.wrapper, shell.bindir / program, *arguments]
    with subprocess.Popen([str(word) for word in command], cwd=shell.home, stdin=terminal, stdout=terminal,
                          stderr=terminal, env={"TERM": "xterm", **variables}) as process, \
            open(keyboard, "r+b", 0) as screen:
        os.close(terminal)
        seen, keys = b"", list(keys)
        deadline = time.monotonic() + 60
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline:
                if select.select([screen], [], [], 0.2)[0]:
                    seen += screen.read(65536)
                elif keys and until.encode() in seen:
                    screen.write(keys.pop(0).encode())
    assert (process.returncode, keys) == (status, []), seen
    return seen.decode().replace("\r\n", "\n")


def left_on_screen(sent):
    """The lines that remain, once carriage returns have let text overwrite text."""
    lines = []
    for line in sent.split("\n"):
        shown = ""
        for piece in line.split("\r"):
            shown = piece + shown[len(piece):]
        lines.append(shown.rstrip())
    return "\n".join(lines)
