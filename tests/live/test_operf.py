"""operf as a wrapper: it must not be noticed by its command, or by the script that calls it."""

import os
import signal

import pytest

from .support.shell import finish


def test_input_and_output_are_the_commands_own(user):
    result = user.run("operf", "sh", "-c", "cat; echo complaint >&2", stdin="one\ntwo")
    assert result.stdout == "one\ntwo"
    assert "complaint\n" in result.stderr
    assert "operf: Profiler started" in result.stderr and "Profiling done." in result.stderr


def test_options_after_the_command_are_the_commands(user):
    assert user.run("operf", "printf", "%s|", "-d", "--help", "a b", "").stdout == "-d|--help|a b||"


@pytest.mark.parametrize("command", [
    ["/usr/bin/env"], ["/bin/ls", "/proc/self/fd"], ["/bin/sh", "-c", "umask; ulimit -n; ulimit -l"],
    ["/bin/grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
], ids=["environment", "descriptors", "limits", "signals"])
def test_the_command_inherits_nothing_of_operfs(user, command):
    assert user.run("operf", *command).stdout == user.run(*command).stdout


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 128 + 9)])
def test_the_exit_status_is_the_commands(user, basic, script, status):
    user.run("operf", "sh", "-c", f"{basic} 25; {script}", status=status)
    assert user.report(basic)["samples"] > 0


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
                         ids=["ctrl-c", "sigterm-to-operf"])
def test_a_signal_ends_the_command_and_keeps_the_profile(user, basic, send, number):
    with user.start_waiting("operf", "sh", "-c", f"env -i {basic} 100; exec {basic}") as operf:
        send(operf.pid, number)
        operf.wait()
        finish(operf, status=128 + number)
    report = user.report(basic)
    assert report["samples"] == pytest.approx(400, rel=0.2)
    assert "cut-short" not in [warning["code"] for warning in report["warnings"]]


def test_the_session_folder_is_created(user, basic):
    user.run("operf", "-d", "new/deep folder", basic, 25)
    assert user.report("--session-dir=new/deep folder", basic)["samples"] > 0
    assert not (user.home / "oprofile_data").exists()


def test_current_becomes_previous(user, basic):
    for ms in (25, 50, 100):
        user.run("operf", basic, ms)
    assert user.report(basic)["samples"] == pytest.approx(400, rel=0.2)
    assert user.report(basic, "session:previous")["samples"] == pytest.approx(200, rel=0.2)


def test_a_command_that_cannot_run_leaves_the_last_profile(user, basic):
    user.run("operf", basic, 25)
    before = user.report().rows
    (user.home / "notes").write_text("not a program")
    assert "no-such-command" in user.refusal("operf", "no-such-command", status=127)
    assert "./notes" in user.refusal("operf", "./notes", status=126)
    assert user.report().rows == before


def test_other_programs_are_not_sampled(user, basic, workloads):
    outsider = workloads.build("cpp_names.cpp")
    with user.start_waiting("operf", basic, 25) as operf:
        user.run(outsider)
        finish(operf)
    assert str(outsider) not in user.report().values("image")


def test_a_second_operf_does_not_disturb_the_first(user, basic):
    with user.start_waiting("operf", basic, 100) as operf:
        assert "oprofile_data" in user.refusal("operf", "true")
        finish(operf)
    assert user.report(basic)["samples"] == pytest.approx(400, rel=0.2)


def test_the_demo_gives_its_stated_answer(user, workloads):
    user.run("operf", workloads.build("demo.c"))
    user.report("-l").assert_own_shares(
        "symbol", {"count_primes": 50, "count_collatz_steps": 30, "estimate_pi_millionths": 20})
