"""operf follows a command, or the processes of --pid, by descent: all of them, wherever, and no others."""

import contextlib
import os
import re
import shutil
import signal
import uuid

import pytest

from .support.recording import CLOCK, attached
from .support.report import weight_of
from .support.shell import await_line, finish, go_on_until_ready, perf_event_paranoid
from .support.tree import tasks_of
from .test_command_lines import is_stored

BASIC_ANSWER = {"hot75": 75, "hot25": 25}
WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
IN_A_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]


@pytest.fixture(params=[[], WITHOUT_BPF], ids=["bpf", "no-bpf"])
def per_cpu(request, shell):
    """A shell in which operf samples on each CPU."""
    if os.geteuid() != 0 or (request.param and perf_event_paranoid() > 2):
        pytest.skip("needs root, and CAP_PERFMON to be enough")
    return shell.through(*request.param)


@pytest.fixture(params=["recorder", "unprivileged_recorder", "without_bpf"])
def anyone(request):
    if request.param != "without_bpf":
        return request.getfixturevalue(request.param)
    if os.geteuid() != 0 or perf_event_paranoid() > 2:
        pytest.skip("needs root, and CAP_PERFMON to be enough")
    return request.getfixturevalue("shell").through(*WITHOUT_BPF)


@contextlib.contextmanager
def left_running(shell):
    """Afterwards, kills the process whose pid the command wrote to the file `pid`."""
    try:
        yield
    finally:
        os.kill(int((shell.home / "pid").read_text()), signal.SIGKILL)


def test_the_command_stays_in_its_callers_cgroups(cgroup, per_cpu):
    inside = cgroup.enter(per_cpu)
    command = ["/bin/cat", "/proc/self/cgroup"]
    assert inside.run("operf", *command).stdout == inside.run(*command).stdout


def test_a_process_that_moves_to_another_cgroup_is_sampled_there(cgroup, per_cpu, basic):
    per_cpu.run("operf", "sh", "-c", f"{basic} 25; echo $$ >{cgroup.folder}/cgroup.procs; exec {basic} 75")
    report = per_cpu.report("--group-by=cgroup")
    report.assert_shares("cgroup", {cgroup.name: 75}, within=5)
    assert report.warnings() == {}
    assert report["cpu_ns"] == pytest.approx(400e6, rel=0.1)


@pytest.mark.root
def test_root_needs_no_cgroup_tree_to_sample_on_each_cpu(shell, basic):
    shell.run("/usr/bin/unshare", "--mount", "--propagation=private", "sh", "-c",
              'umount --all --lazy --types cgroup2 && exec "$@"', "sh", shell.bindir / "operf", basic, 100)
    report = shell.report("-l")
    assert not report["recordings"][0]["per_task"]
    report.assert_own_shares("symbol", BASIC_ANSWER)


@pytest.mark.sanitized
@pytest.mark.parametrize("attaches", [False, True], ids=["command", "pid"])
def test_nothing_of_a_stranger_is_stored(per_cpu, basic, attaches):
    name = uuid.uuid4().hex[:12]
    stranger = shutil.copy(basic, per_cpu.home / name)
    options = ["--cmdline", "-g"]
    with contextlib.ExitStack() as running:
        old_stranger = running.enter_context(per_cpu.start_waiting(stranger, 20, name))
        if attaches:
            ours = running.enter_context(per_cpu.start_waiting(basic, 50))
            operf = running.enter_context(attached(per_cpu, *options, "--pid", ours.pid))
        else:
            ours = running.enter_context(per_cpu.start_waiting("operf", *options, basic, 50))
        finish(old_stranger)
        per_cpu.run("/bin/sh", "-c", f"for n in $(seq 30); do {stranger} 1 {name}; done")
        finish(ours)
        if attaches:
            finish(operf)
    assert not is_stored(name, per_cpu.home / "oprofile_data")
    tree = per_cpu.report("--tree")
    assert [task["comm"] for task in tasks_of(tree)] == ["basic"]
    assert tree["accounting"]["taken"] == pytest.approx(200, rel=0.2)
    assert tree["cpu_ns"] == pytest.approx(200e6, rel=0.15)


def test_a_stranger_that_gets_a_pid_of_ours_is_not_taken_for_ours(per_cpu, shell, basic):
    """In a pid namespace, where the next pid can be chosen. The stranger is a sibling of operf."""
    stranger = shutil.copy(basic, shell.home / "stranger")
    command = f"{basic} 25 & wait; echo $! >ended; read go <go"
    shell.through(*IN_A_PID_NAMESPACE).run("/bin/sh", "-ec", f"""
        mkfifo ended go
        {" ".join(per_cpu.wrapper)} {shell.bindir}/operf sh -c '{command}' &
        read pid <ended; echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
        {stranger} 50 & [ $! = $pid ]; wait $!
        echo >go; wait""")
    tree = shell.report("--tree")
    assert [task["comm"] for task in tree["tasks"]] == ["sh", "basic"]
    assert tree["samples"] == pytest.approx(100, rel=0.25)
    assert tree["cpu_ns"] == pytest.approx(100e6, rel=0.25)


@pytest.mark.alone  # Samples and the kernel's charges differ by a little at each switch.
@pytest.mark.parametrize("attaches", [False, True], ids=["command", "pid"])
def test_short_children_that_nobody_waits_for_are_sampled_and_charged(per_cpu, workloads, attaches):
    shell, command = per_cpu, [workloads.build("orphans.c"), 3]
    if attaches:
        with shell.start_waiting(*command) as process, attached(shell, CLOCK, "--pid", process.pid) as operf:
            finish(process)
            finish(operf)
    else:
        shell.run("operf", CLOCK, *command)
    tree = shell.report("--tree")
    assert len(tree["tasks"]) == 201 and tree.warnings() == {}
    assert 600e6 < tree["cpu_ns"] < 900e6  # Forking and exiting cost the rest.
    assert weight_of(tree.rows) == pytest.approx(tree["cpu_ns"], rel=0.1)


@pytest.mark.sanitized
def test_the_descendants_that_a_process_already_has_are_sampled(anyone, basic):
    """Like a database server, whose first process only waits."""
    worker = f"{basic} 50 <&3 &"
    script = f"exec 3<&0; {worker} {worker} sh -c '{worker} wait' & wait"
    with anyone.start("/bin/sh", "-c", script, env={"WORKLOAD_WAITS": "1"}) as server:
        assert [server.stdout.readline() for _ in range(3)] == ["ready\n"] * 3
        with attached(anyone, "--pid", server.pid) as operf:
            finish(server)
            finish(operf)
    tree = anyone.report("--tree")
    workers = [task for task in tree["tasks"] if task["comm"] == "basic"]
    assert [task["samples"] for task in workers] == [pytest.approx(200, rel=0.25)] * 3
    assert {task["kind"] for task in tree["tasks"]} == {"existing"}
    assert [tree.task(id=task["creator"])["pid"] for task in workers].count(server.pid) == 2
    assert tree["cpu_ns"] == pytest.approx(600e6, rel=0.25)


def test_attaching_to_its_own_parent_leaves_operf_out(user, basic):
    user.run("/bin/sh", "-c", f"""mkfifo said; {user.bindir}/operf --pid $$ 2>said & exec 3<said
        until read line <&3 && [ "$line" = "operf: Profiler started" ]; do :; done
        {basic} 25; kill $!; wait $!""")
    assert [task["comm"] for task in user.report("--tree")["tasks"]] == ["sh", "basic"]


@pytest.mark.sanitized
def test_a_command_that_daemonises_is_followed_to_the_end(anyone, workloads):
    notices = anyone.run("operf", workloads.build("daemonises.c"), 130).stderr
    report = anyone.report("-l")
    report.assert_own_shares("symbol", {"launcher": 10, "server": 90})
    assert report["cpu_ns"] == pytest.approx(1300e6, rel=0.1)
    assert re.search(r"going on while .*: daemonises \(\d+\)\n", notices)
    assert "still running" not in notices and report.warnings() == {}


def test_an_attached_process_that_daemonises_is_followed_too(user, workloads):
    script = f"echo ready; read go; exec {workloads.build('daemonises.c')} 50"
    with user.start_waiting("/bin/sh", "-c", script) as process, attached(user, "-p", process.pid) as operf:
        finish(process)
        finish(operf)
    user.report("-l").assert_own_shares("symbol", {"launcher": 10, "server": 90})


def test_an_idle_leftover_is_named_and_holds_nothing_up(user):
    with left_running(user):
        notices = user.run("operf", "sh", "-c", "sleep 3600 >&- 2>&- & echo $! >pid; exit 3", status=3).stderr
        pid = int((user.home / "pid").read_text())
        assert f"still running, and no longer sampled: sleep ({pid})\n" in notices


def test_a_signal_ends_the_profile_of_a_busy_leftover_and_not_the_leftover(user, basic):
    with left_running(user), user.start("operf", "sh", "-c", f"{basic} 1e6 >&- 2>&- & echo $! >pid") as operf:
        await_line(operf, "going on while")
        operf.send_signal(signal.SIGTERM)
        assert "still running, and no longer sampled: basic (" in finish(operf).stderr
    assert user.report("--tree").task(comm="basic", exited=False)["samples"] > 0


def test_an_interrupted_command_is_not_followed_further(user, basic):
    script = f"env -i {basic} 1e6 >&- 2>&- & echo $! >pid; echo ready; read go; echo ready; exec sleep 3600"
    with left_running(user), user.start_waiting("operf", "sh", "-c", script) as operf:
        go_on_until_ready(operf)
        operf.send_signal(signal.SIGTERM)
        assert "still running" in finish(operf, status=128 + signal.SIGTERM).stderr


@pytest.mark.parametrize("wrapper, name", [([], "INT"), (["nohup"], "HUP")], ids=["trapped", "nohup"])
def test_a_signal_that_the_command_survived_does_not_end_the_following(recorder, workloads, wrapper, name):
    script = f"trap : INT; kill -{name} $PPID; sleep 1; exec {workloads.build('daemonises.c')} 40"
    recorder.through(*wrapper).run("operf", "sh", "-c", script)
    recorder.report("-l").assert_own_shares("symbol", {"launcher": 10, "server": 90})


def test_a_zombies_time_from_before_the_attach_is_not_charged(user, basic):
    script = f"""import os, subprocess
child = subprocess.Popen(["{basic}", "100"], env={{}})
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
for step in (child.wait, lambda: os._exit(0)):
    print("ready", flush=True), input(), step()
    subprocess.run(["{basic}", "50"], env={{}})"""
    with user.start_waiting("/usr/bin/python3", "-c", script) as process:
        with attached(user, "--pid", process.pid) as operf:
            go_on_until_ready(process)
            operf.send_signal(signal.SIGINT)
            finish(operf)
    assert user.report()["cpu_ns"] == pytest.approx(200e6, rel=0.25)
