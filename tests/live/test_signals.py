"""The command of operf or ocount gets each signal once, and is never abandoned."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

from .support.shell import await_line, finish, wait_until


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def to_the_group(pid):
    os.killpg(pid, signal.SIGTERM)


def to_the_wrapper(pid):
    os.kill(pid, signal.SIGTERM)


def as_timeout_does(pid):
    to_the_wrapper(pid)
    to_the_group(pid)


def as_systemd_does(pid):
    for each in [pid, *children_of(pid)]:
        os.kill(each, signal.SIGTERM)


def as_pidof_finds_it(pid):
    for each in [pid, *children_of(pid)]:
        if os.readlink(f"/proc/{each}/exe") == os.readlink(f"/proc/{pid}/exe"):
            os.kill(each, signal.SIGTERM)


def signals_got(process, senders):
    """Any copy is passed on before a later SIGUSR1 is, which ends the command."""
    for send in senders:
        send(process.pid)
        assert process.stdout.readline() == "got it\n"
        time.sleep(0.4)  # Closer together, two of a kind may count as one.
    process.send_signal(signal.SIGUSR1)
    assert process.wait() == 128 + signal.SIGUSR1
    return len(senders) + process.stdout.read().count("got it")


@pytest.fixture(scope="module")
def counter(workloads):
    return workloads.build("count_signals.c")


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", ["operf", "ocount"])
def test_however_a_signal_is_sent_it_arrives_once(user, counter, wrapper):
    senders = [to_the_group, to_the_wrapper, as_timeout_does, as_pidof_finds_it, as_systemd_does]
    with user.start_waiting(wrapper, counter) as process:
        assert signals_got(process, senders) == len(senders)


def test_a_command_that_left_the_group_gets_each_once_too(recorder, counter):
    with recorder.start_waiting("operf", counter, "own-group") as operf:
        assert signals_got(operf, [to_the_group, as_timeout_does, as_systemd_does]) == 3


@pytest.mark.root
def test_so_does_one_whose_proc_is_another_pid_namespaces(shell, counter):
    with shell.through("unshare", "--pid", "--fork").start_waiting("operf", counter) as unshare:
        to_the_group(unshare.pid)
        assert unshare.stdout.readline() == "got it\n"
        time.sleep(0.4)
        unshare.stdin.close()
        assert unshare.stdout.read() == ""


def test_a_real_time_signal_is_passed_on(recorder):
    script = "trap 'exit 7' RTMIN+1; echo ready; while :; do sleep 0.05; done"
    with recorder.start_waiting("operf", "bash", "-c", script) as operf:
        operf.send_signal(signal.SIGRTMIN + 1)
        finish(operf, status=7)


def test_a_killed_operf_leaves_only_its_command(recorder, counter):
    with recorder.start_waiting("operf", counter) as operf:
        command, *witnesses = children_of(operf.pid)
        operf.kill()
        operf.wait()
        wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/exe") for pid in witnesses), "they end")
        assert os.path.exists(f"/proc/{command}/exe")
        finish(operf, status=-signal.SIGKILL)


def test_out_of_memory_operf_says_so_and_stays_with_its_command(recorder, workloads, basic, counter):
    script = (f"env -i {basic} 25; echo ready; read go; "
              f"env -i {workloads.build('mapping_storm.c')} 200000; exec {counter}")
    with recorder.start_waiting("operf", "sh", "-c", script) as operf:
        wait_until(lambda: list(recorder.home.glob("oprofile_data/images/*")), "an image is kept")
        time.sleep(1.1)  # A window falls due.
        resource.prlimit(operf.pid, resource.RLIMIT_DATA, (4096, 4096))
        print(file=operf.stdin, flush=True)
        await_line(operf, "operf: out of memory")
        assert "ulimit" in operf.stderr.readline()
        assert operf.stdout.readline() == "ready\n"
        assert signals_got(operf, [to_the_wrapper]) == 1
    report = recorder.report(basic)
    assert report["samples"] == pytest.approx(100, rel=0.25) and "cut-short" in report.warnings()
