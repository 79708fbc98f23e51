"""operf --repeat: every run starts as the first did, and the series ends when one fails."""

import os
import signal

import pytest

from .support.shell import finish

COUNT_INTERRUPTS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
print("twice" if signal.sigtimedwait([signal.SIGINT], 0.3) else "once")
"""


@pytest.mark.sanitized
def test_the_runs_are_one_session(user, basic):
    user.run("operf", basic, 10)
    user.run("operf", "--repeat=2", basic, 10)
    user.run("operf", "--repeat=1", "--append", basic, 10)
    assert len(user.report()["recordings"]) == 3
    assert len(user.report("session:previous")["recordings"]) == 1
    assert "over 1 old and 3 new runs" in user.run("opreport", "--diff", "previous", "current").stdout


def test_no_run_inherits_anything_of_operfs(recorder):
    caller = recorder.through("/usr/bin/env", "--ignore-signal=HUP", "--block-signal=USR1")
    for command in (["/bin/sh", "-c", "nice; ulimit -n; ulimit -l; ls /proc/self/fd"],
                    ["/bin/grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        assert caller.run("operf", "--repeat=2", *command).stdout == 2 * caller.run(*command).stdout


def test_a_failed_run_is_the_last_and_is_not_compared(recorder, basic):
    script = f"{basic} 10; echo >>runs; test $(wc -l <runs) != 3 || exit 42"
    result = recorder.run("operf", "--repeat=5", "sh", "-c", script, status=42)
    assert "stopped after run 3 of 5, which failed" in result.stderr
    report = recorder.run("opreport", "--diff", "current", "current")
    assert "the mean of 2 runs" in report.stdout and "1 of the new profile's 3 runs failed" in report.stderr


@pytest.mark.parametrize("from_terminal", [False, True], ids=["to-operf", "ctrl-c"])
def test_a_signal_reaches_the_command_once_and_ends_the_series(recorder, from_terminal):
    keyboard, terminal = os.openpty()
    on_terminal = recorder.through("/bin/sh", "-c", f'exec "$@" <{os.ttyname(terminal)}', "sh")
    with open(keyboard, "wb", buffering=0) as keys, open(terminal), \
            on_terminal.start("operf", "--repeat=3", "/usr/bin/python3", "-c", COUNT_INTERRUPTS) as operf:
        assert operf.stdout.readline() == "ready\n"
        if from_terminal:
            keys.write(b"\x03")
        else:
            operf.send_signal(signal.SIGINT)
        result = finish(operf, status=128 + signal.SIGINT)
    assert result.stdout == "once\n"
    assert "stopped after run 1 of 3, which was interrupted" in result.stderr


def test_every_run_reads_the_same_file(recorder):
    (recorder.home / "input").write_text("skipped\nread\n")
    from_file = recorder.through("/bin/sh", "-c", 'exec <input; read line; exec "$@"', "sh")
    assert from_file.run("operf", "--repeat=2", "cat").stdout == "read\nread\n"


def test_a_pipe_that_was_read_cannot_be_repeated(recorder):
    result = recorder.run("operf", "--repeat=2", "cat", stdin="text", status=1)
    assert result.stdout == "text" and "< FILE" in result.stderr
    recorder.run("operf", "--repeat=2", "true", stdin="unread")


@pytest.mark.parametrize("words", ["--repeat=0 true", "--repeat=x true", "--repeat=2 --pid=1",
                                   "--repeat=2 --stream=- true", "--repeat=2 --max-size=100M true"])
def test_what_cannot_be_repeated_is_refused(shell, words):
    assert "--repeat" in shell.refusal("operf", *words.split())
    assert os.listdir(shell.home) == []
