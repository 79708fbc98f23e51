"""Awkward things that tasks do, through which their samples and their place in the tree must stay right."""

import os
import signal
import time
from pathlib import Path

import pytest

from .support.recording import record_with_operf
from .support.report import assert_near
from .support.shell import ON_ONE_CPU, finish, go_on_until_ready, wait_until
from .support.tree import Family, line_with, tree_lines

NEW_PID_NAMESPACE = ["/usr/bin/unshare", "--pid", "--fork", "--mount-proc"]
REUSERS = ["first_process", "second_process", "first_thread", "second_thread"]
SECONDS_THAT_THE_DEAD_ARE_KEPT = 2.1  # For samples that are stamped after their task's exit.


@pytest.mark.sanitized
def test_a_thread_that_calls_exec_carries_on_as_the_process(record, workloads, unit):
    program = workloads.build("exec_nonleader.c")
    recording = record(program, unit / 2, status=5)
    family = Family(recording, program)
    family.report.assert_own_shares("symbol", {"leader_work": 25, "thread_work": 25, "after_exec": 50})
    leader, thread = family.task_that_ran("leader_work"), family.task_that_ran("thread_work")
    assert family.task_that_ran("after_exec") == thread
    assert (thread["creator"], thread["process"], thread["kind"]) == (leader["id"], leader["id"], "clone")
    assert leader["exited"] and thread["exited"]
    line = line_with(tree_lines(recording.run, program), f"exec_nonleader ({leader['pid']})")
    assert line.status == ("exit 5" if recording.sees_commands_status else "exited")


def test_a_process_outlives_its_first_thread(record, workloads, unit):
    program = workloads.build("main_exits.c")
    recording = record(program, unit / 2, status=6)
    family = Family(recording, program)
    family.report.assert_own_shares("symbol", {"main_work": 25, "survivor_work": 75})
    leader, survivor = family.task_that_ran("main_work"), family.task_that_ran("survivor_work")
    assert (survivor["process"], survivor["comm"]) == (leader["id"], "survivor")
    line = line_with(tree_lines(recording.run, program), f"main_exits ({leader['pid']})")
    assert line.status == ("exit 6" if recording.sees_commands_status else "exited")


def test_two_libraries_at_one_address(record, workloads, unit):
    program = workloads.build("dl_same_addr.c")
    first, second = (workloads.build("libbusy.c", "-shared", "-fPIC", f"-Din_library={name}")
                     for name in ("in_a", "in_b"))
    recording = record(program, unit / 2, first, second)
    first_address, second_address = recording.output.split()
    assert first_address == second_address
    report = recording.report("-l", "--separate=lib", program)
    report.assert_own_shares("symbol", {"in_a": 75, "in_b": 25})
    report.assert_own_shares("image", {str(first): 75, str(second): 25})


def test_a_library_is_seen_by_a_sharer_of_memory_and_kept_by_a_fork(record, workloads, unit):
    program = workloads.build("shared_memory.c")
    recording = record(program, unit / 2, workloads.busy_library())
    report = Family(recording, program).report
    report.assert_own_shares("symbol", {"in_library": 100})
    report.assert_own_shares("comm", {"sharer": 50, "copier": 50})
    kinds = {row["comm"]: report.task(id=row["task"])["kind"] for row in report.rows
             if row["symbol"] == "in_library"}
    expected = {"sharer": "clone", "copier": "fork"}
    assert kinds == (expected if recording.sees_clone_flags else dict.fromkeys(expected, "unknown"))
    assert len({row["process"] for row in report.rows if row["symbol"] == "in_library"}) == 2


def test_samples_keep_the_name_that_their_task_had(record, workloads, unit):
    program = workloads.build("renames.c")
    recording = record(program, unit / 4)
    family = Family(recording, program)
    assert family.task_that_ran("as_egg") == family.task_that_ran("as_hen")
    assert family.task_that_ran("as_egg")["comm"] == "hen"
    for name in ("egg", "hen"):
        symbols = recording.report("-l", program, f"comm:{name}").values("symbol")
        assert symbols & {"as_egg", "as_hen"} == {f"as_{name}"}


def test_an_orphan_stays_under_its_creator(record, basic, unit):
    """The orphan starts work at the end of its input, which its creator holds open. cat waits for it."""
    script = f"mkfifo alive; ( ({{ cat; exec {basic} {unit / 4}; }} <alive) & exec sleep 0 >alive) | cat"
    family = Family(record("/bin/sh", "-c", script), basic)
    creator = family.creator_of(family.task_that_ran("hot75"))
    assert (creator["comm"], creator["exited"]) == ("sleep", True)
    assert creator["subtree_samples"] == family.report["samples"]


def assert_four_reusers(recording, program):
    family = Family(recording, program)
    assert_near(family.shares_among(*REUSERS), dict.fromkeys(REUSERS, 25), within=4)
    tasks = [family.task_that_ran(symbol) for symbol in REUSERS]
    assert len({task["id"] for task in tasks}) == 4
    (main,) = {task["creator"] for task in tasks}
    assert [task["process"] for task in tasks] == [tasks[0]["id"], tasks[1]["id"], main, main]
    assert all(task["exited"] and not task["inferred"] for task in tasks)
    return [task["tid"] for task in tasks]


@pytest.mark.root
@pytest.mark.parametrize("sees_clone_flags", [True, False], ids=["root", "user-namespace"])
def test_reused_ids_with_the_recorder_in_their_namespace(request, workloads, unit, sees_clone_flags):
    program = workloads.build("pid_reuse.c")
    if sees_clone_flags:
        inside = request.getfixturevalue("shell").through(*NEW_PID_NAMESPACE)
    else:
        user = request.getfixturevalue("unprivileged_recorder")
        inside = user.through(*NEW_PID_NAMESPACE, "--map-root-user")
    recording = record_with_operf(inside, sees_clone_flags, program, unit / 2)
    assert assert_four_reusers(recording, program) == [500] * 4
    assert set(REUSERS) <= recording.report("-l", "tid:500").values("symbol")
    assert set(REUSERS) & recording.report("-l", "tgid:500").values("symbol") == set(REUSERS[:2])
    assert {task["comm"] for task in recording.report("--tree")["tasks"]} == {"pid_reuse"}


@pytest.mark.root
def test_ids_are_those_of_the_recorders_namespace(shell, workloads, unit):
    program = workloads.build("pid_reuse.c")
    recording = record_with_operf(shell, True, *NEW_PID_NAMESPACE, program, unit / 2)
    assert len(set(assert_four_reusers(recording, program))) == 4


@pytest.mark.root
def test_an_io_uring_worker_is_a_thread_of_its_process(shell, workloads, unit):
    program = workloads.build("io_uring.c")
    with shell.start(program, 0) as probe:
        if probe.wait() == 77:
            pytest.skip("io_uring is not allowed")
    shell.run("operf", program, unit / 2)
    main, *workers = shell.report("--tree")["tasks"]
    assert {(task["comm"], task["kind"], task["process"], task["kernel_thread"], task["exited"])
            for task in workers} == {(f"iou-wrk-{main['pid']}", "clone", main["id"], False, True)}
    assert main["subtree_samples"] == pytest.approx(unit, rel=0.25)
    assert main["samples"] < 0.1 * main["subtree_samples"]


def test_kernel_threads_are_marked(daemon):
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("kernel threads are not in this pid namespace")
    daemon.record("/bin/true")
    tree = daemon.report("--tree")
    kthreadd = tree.task(pid=2, kind="existing")
    assert (kthreadd["comm"], kthreadd["kernel_thread"]) == ("kthreadd", True)
    assert tree.task(comm="ksoftirqd/0", creator=kthreadd["id"])["kernel_thread"]
    assert not tree.task(tid=os.getpid(), kind="existing")["kernel_thread"]


@pytest.mark.alone  # The storm uses up every pid, and floods recordings of the machine.
def test_tasks_are_recovered_after_their_records_were_lost(user, workloads, unit):
    """The storm is more than its CPU's rings hold, and the recorder is stopped all through it."""
    program = workloads.build("task_storm.c")
    show_tree = f"{user.bindir}/opreport --tree --format=json || true"
    with user.start_waiting("operf", *ON_ONE_CPU, program, unit / 2, 40000) as operf:
        os.kill(operf.pid, signal.SIGSTOP)
        go_on_until_ready(operf)
        os.kill(operf.pid, signal.SIGCONT)
        wait_until(lambda: "survivor" in user.run("/bin/sh", "-c", show_tree).stdout, "it has caught up")
        notices = finish(operf).stderr
    family = Family(user, program)
    assert family.report.warnings()["lost-records"] in family.report.notices
    assert "lost records" in notices

    survivor = family.task_that_ran("after_the_storm")
    assert (survivor["comm"], survivor["inferred"], survivor["kind"]) == ("survivor", True, "unknown")
    assert survivor["samples"] == pytest.approx(unit, rel=0.25)
    root = family.creator_of(survivor)
    assert (root["creator"], root["inferred"]) == (None, False)
    assert [task for task in family.tasks.values() if not task["exited"]] == []


@pytest.mark.alone  # A backlog takes memory, and the storms flood recordings of the machine.
def test_the_daemon_forgets_dead_tasks(cgroup, daemon, workloads, scale):
    """A task takes some hundreds of bytes. Later storms must fit in what a larger first one left free."""
    program, threads = workloads.build("task_storm.c"), 10000

    def storm(size):
        cgroup.enter(daemon.shell).run(*ON_ONE_CPU, program, 0, size)
        time.sleep(SECONDS_THAT_THE_DEAD_ARE_KEPT)
        daemon.control("--dump")

    def memory():
        status = Path(f"/proc/{daemon.pid()}/status").read_text()
        return 1024 * int(status.split("RssAnon:")[1].split()[0])

    daemon.control(f"--cgroup={cgroup.name}", "--start")
    storm(3 * threads)
    before = memory()
    for _ in range(scale):
        storm(threads)
        # The daemon gives free memory back only every ten seconds.
        wait_until(lambda: memory() - before < 150 * threads, "its memory is back where it was")


def test_a_task_that_outlives_the_command_is_moved_back(cgroup, shell, basic):
    cgroup.enter(shell).run("operf", "--on-overflow=block", "sh", "-c",
                            f"sleep 600 >&- 2>&- & echo $! >pid; {basic} 10")
    pid = int((shell.home / "pid").read_text())
    try:
        assert cgroup.children() == []
        assert cgroup.members() == [pid]
        assert line_with(tree_lines(shell.run), f"sleep ({pid})").status == "running"
    finally:
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not cgroup.members(), "the cgroup is empty")
