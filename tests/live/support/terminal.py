"""Runs a command with a terminal for its standard output."""

import os
import subprocess
import termios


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
