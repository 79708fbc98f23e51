"""A shell in a tmux server of a test's own, to type at and look at."""

import contextlib
import os
import re
import shlex
import subprocess
import time

from .shell import sanitizer_options, wait_until


class Tmux:
    def __init__(self, home, environment):
        self.home = home
        self.environment = environment

    def command(self, *words):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.home / "tmux", *map(str, words)],
                              cwd=self.home, env=self.environment, check=True, stdout=subprocess.PIPE,
                              encoding="utf-8", errors="replace").stdout

    def press(self, *keys):
        """By tmux's names, such as Enter and Down."""
        for key in keys:
            self.command("send-keys", key)
            time.sleep(0.1 if key == "Escape" else 0)  # Or it and the next would be one key.

    def type(self, text):
        """And then Enter."""
        self.command("send-keys", "-l", "--", text)
        self.press("Enter")

    def start(self, *command):
        """Its status is shown when it ends."""
        self.type(f"clear; {shlex.join(map(str, command))}; echo status=$?")

    def screen(self, styled=False):
        return self.command("capture-pane", "-p", *(["-e"] if styled else []))

    def variable(self, name):
        return self.command("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, *patterns, without=None):
        """Gives the first screen that has them all."""
        deadline = time.monotonic() + 120
        while True:
            screen = self.screen()
            if all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns) \
                    and not (without and re.search(without, screen, re.MULTILINE)):
                return screen
            assert time.monotonic() < deadline, f"waited for {patterns} without {without}:\n{screen}"
            time.sleep(0.05)

    def selected(self):
        """The rows in reverse video between the titles and the keys."""
        rows = self.screen(styled=True).splitlines()[3:-3]
        return [re.sub(r"\x1b\[[\d;]*m", "", row) for row in rows if re.search(r"\x1b\[(\d+;)*7m", row)]

    def job(self):
        """The pid of the command that the shell is running."""
        shell = self.variable("pane_pid")
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            return int(children.read())


@contextlib.contextmanager
def tmux_shell(bindir, home, columns=80, rows=24, **variables):
    """Its TMPDIR is the folder `tmp` of `home`. dash leaves the terminal as a command left it."""
    (home / "tmp").mkdir()
    tmux = Tmux(home, {"HOME": str(home), "PATH": f"{bindir}:/usr/bin:/bin", "LC_ALL": "C.UTF-8",
                       "TMPDIR": str(home / "tmp"), "SHELL": "/bin/sh", "PS1": "> ", **variables,
                       **sanitizer_options()})
    tmux.command("start-server", ";", "set-option", "-g", "status", "off", ";",
                 "new-session", "-d", "-x", columns, "-y", rows, "/bin/sh", "-i")
    try:
        tmux.wait_for("^>")
        yield tmux
    finally:
        tmux.command("kill-server")
        wait_until(lambda: not os.listdir(home / "tmp"), "what was hung up on has removed its files")
