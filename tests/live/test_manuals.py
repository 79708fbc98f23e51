"""What every installed command says of itself: --help, --usage, --version, its man page and completion."""

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def commands(bindir):
    names = sorted(path.name for path in bindir.iterdir())
    assert {"opcontrol", "operf", "oprofiled", "opreport", "opannotate"} <= set(names)
    return names


def long_options(shell, command):
    options = re.findall(r"^  (?:-., |    )(--[\w-]+)", shell.run(command, "--help").stdout, re.MULTILINE)
    assert "--help" in options
    return options


def missing_options(shell, command, text):
    """By whole words: --start-daemon does not stand for --start."""
    return set(long_options(shell, command)) - set(re.findall(r"--[\w-]+", text))


def completion_of(shell, command):
    return shell.bindir.parent / f"share/bash-completion/completions/{command}.bash"


@contextlib.contextmanager
def bash_at_a_terminal(shell, commands):
    """Gives a function that types at a real prompt, and returns what the line then holds."""
    startup = shell.home / "bashrc"
    startup.write_text("".join(f"source {completion_of(shell, command)}\n" for command in commands)
                       + r"""bind -x '"\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='""" + "\n")
    keyboard, terminal = pty.openpty()
    environment = {"HOME": str(shell.home), "PATH": f"{shell.bindir}:/usr/bin:/bin", "TERM": "xterm",
                   "INPUTRC": "/dev/null"}
    with subprocess.Popen(["bash", "--rcfile", startup, "-i"], stdin=terminal, stderr=terminal,
                          stdout=subprocess.PIPE, cwd=shell.home, env=environment, text=True,
                          start_new_session=True) as bash:
        def type_keys(keys):
            os.write(keyboard, keys.encode() + b"\x14")
            line = re.search("<<(.*)>>", bash.stdout.readline())[1]
            os.read(keyboard, 1 << 16)
            return line
        try:
            os.read(keyboard, 1)  # Keys that come before the prompt are read in another mode.
            yield type_keys
        finally:
            bash.kill()
            os.close(keyboard)
            os.close(terminal)


def test_help_usage_and_version(shell, commands):
    for command in commands:
        text = shell.run(command, "--help").stdout
        assert text.startswith(f"Usage: {command} ")
        assert command in text.partition("\nExamples:\n")[2]
        usage = shell.run(command, "--usage").stdout
        assert len(usage) < len(text)
        assert missing_options(shell, command, usage) == set(), command
        assert re.fullmatch(rf"{command}: opkin \d[\d.]+\n", shell.run(command, "--version").stdout)


def test_a_mistyped_option_gets_a_suggestion(shell, commands):
    for command in commands:
        option = max(long_options(shell, command), key=len)
        assert f"Did you mean {option}?" in shell.refusal(command, option[:4] + option[5:])


def test_man_pages_render_without_warnings_and_have_every_option(shell, commands):
    manuals = shell.bindir.parent / "share/man"
    for command in commands:
        page = shell.run("/usr/bin/man", "--warnings=w", "-M", manuals, command,
                         env={"LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
        assert page.stderr == ""
        assert {"NAME", "SYNOPSIS", "OPTIONS", "EXAMPLES", "SEE ALSO"} <= set(page.stdout.splitlines())
        assert not re.search(r"^[A-Z][a-z]", page.stdout, re.MULTILINE), "a heading is not in capitals"
        assert "share/doc/opkin" in page.stdout
        assert missing_options(shell, command, page.stdout) == set(), command
        assert all(f"{other}(1)" in page.stdout for other in commands if other != command)
        assert f'"{command} - ' in shell.run("/usr/bin/lexgrog", manuals / f"man1/{command}.1").stdout


def test_the_command_reference_has_every_option(shell, commands):
    reference = (Path(__file__).parents[2] / "doc/commands.md").read_text()
    entries = dict(entry.split("\n", 1) for entry in reference.split("\n## "))
    for command in commands:
        text = entries["# Commands"] + entries[command]
        if command in ("opannotate", "oparchive", "opgprof", "opreport"):
            text += entries["Options of the reporting tools"]
        assert missing_options(shell, command, text) == set(), command


def test_every_option_completes(shell, commands):
    with bash_at_a_terminal(shell, commands) as type_keys:
        for command in commands:
            every_offer = type_keys(f"{command} --\x1b*").split()[1:]
            assert sorted(offer.rstrip("=") for offer in every_offer) == sorted(long_options(shell, command))


def test_values_and_operands_complete(shell, commands):
    (shell.home / "my folder").mkdir()
    (shell.home / "my-program").touch(0o755)
    expected = {
        "opcontrol --shut\t": "opcontrol --shutdown ",
        "opcontrol --dri\tp\t": "opcontrol --driver=perf ",
        "opcontrol -p lib,th\t": "opcontrol -p lib,thread ",
        "opcontrol --separate=lib,th\t": "opcontrol --separate=lib,thread ",
        "opcontrol --frequency=my\t": "opcontrol --frequency=my",
        "opcontrol my-\t": "opcontrol my-",
        "opreport --session-dir=my\t": r"opreport --session-dir=my\ folder/",
        "opcontrol --event=cpu-cl\t": "opcontrol --event=cpu-clock ",
        "opreport --format=j\t": "opreport --format=json ",
        "opreport -m cpu,un\t": "opreport -m cpu,unitmask ",
        "opreport -l my-\t": "opreport -l my-program ",
        "operf -d here opanno\t": "operf -d here opannotate ",
        "operf ./my-\t": "operf ./my-program ",
        "operf ls --app\t": "operf ls --app",
        "operf ls my-\t": "operf ls my-program ",
    }
    with bash_at_a_terminal(shell, commands) as type_keys:
        assert {keys: type_keys(keys) for keys in expected} == expected
