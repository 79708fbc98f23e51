"""--wall: each task's life in three states, what it waited for, and who woke it."""

import json
import os
import re

import pytest

from .support.recording import attached
from .support.shell import ON_ONE_CPU, finish, wait_until
from .support.waits import (MS, STATES, assert_answers_of_waits_c, assert_lives_are_split_exactly,
                            assert_path_of_critical_path_mk, life_of, path_of, path_times, wait_in,
                            woken_share)

pytestmark = pytest.mark.root


@pytest.fixture(scope="session")
def waits(workloads):
    return workloads.build("waits.c", "-O2", "-fomit-frame-pointer")


@pytest.fixture(scope="session")
def kinds(workloads):
    return workloads.build("wait_kinds.c")


def blocked_in(report, symbol):
    return sum(row["weight"] for row in report.rows if (row["symbol"], row["event"]) == (symbol, "blocked"))


@pytest.mark.alone
@pytest.mark.sanitized
def test_a_sleep_a_lock_and_work(shell, waits):
    output = shell.run("operf", "--wall", waits, 15).stdout
    assert_answers_of_waits_c(shell, output)
    tree = shell.report("--tree")
    subject = tree.task(comm="subject")
    # These are 30, 20 and 50, unless the hypervisor has taken the CPU away.
    truth = pytest.approx([100 * int(line.split()[1]) / life_of(subject) for line in output.splitlines()],
                          abs=3)
    functions = shell.report("-l", "comm:subject")
    shares = [100 * time / life_of(subject) for time in (
        blocked_in(functions, "take_nap"), blocked_in(functions, "take_lock"), subject["running_ns"])]
    assert shares == truth
    accounts = tree["accounting"]["wall"]
    # The kernel does not charge the time that the hypervisor took from `compute`.
    stolen = max(0, int(output.split()[-1]) - 15 * 50 * MS - subject["runnable_ns"])
    assert accounts["kernel_running_ns"] + stolen == pytest.approx(accounts["running_ns"], rel=0.05)
    assert accounts["sampled_blocked_ns"] == pytest.approx(accounts["blocked_ns"], rel=0.01)

    times = path_times(path_of(shell), "comm", "state")
    keys = ("subject", "blocked"), ("holder", "blocked"), ("subject", "running")
    assert [100 * times[key] / life_of(subject) for key in keys] == truth


def test_the_critical_path_of_a_build(shell, workloads, basic):
    shell.run("operf", "--wall", "make", "-j2", "-f", workloads.sources / "critical_path.mk",
              f"COUNT={basic}")
    assert_path_of_critical_path_mk(shell)
    text = shell.run("opreport", "--critical-path").stdout
    assert re.search(r"sleep \(\d+\) +blocked \(sleep\)", text)
    assert not any(wait["idle"] for wait in shell.report("--waits")["waits"])


@pytest.mark.sanitized
def test_each_reason_and_its_waker(shell, kinds):
    (shell.home / "lock").touch()
    shell.run("operf", "--wall", kinds, "reasons", "lock")
    report = shell.report("--waits")
    for symbol, reason in [("wait_on_pipe", "pipe"), ("wait_on_socket", "network"), ("wait_on_poll", "poll")]:
        assert woken_share(wait_in(report, symbol, reason), comm="answerer", symbol="give_answer") == 1
    assert woken_share(wait_in(report, "wait_on_flock", "lock"), comm="answerer", kind="task") == 1
    assert woken_share(wait_in(report, "wait_on_child", "child"), comm="answerer", kind="exit") == 1
    assert "main" in wait_in(report, "wait_on_pipe", "pipe")["wakers"][0]["stack"]


def test_waits_of_50_microseconds(shell, kinds):
    # A virtual CPU that halted would take about as long to wake, with interrupts off and so unsampled.
    with shell.start(*ON_ONE_CPU, "/usr/bin/chrt", "--idle", 0, "sh", "-c", "while :; do :; done"):
        in_naps = int(shell.run("operf", "--wall", *ON_ONE_CPU, kinds, "short").stdout)
    report = shell.report("--inclusive", "--tree")
    (task,) = report["tasks"]
    sampled = sum(row["total_weight"] for row in report["inclusive"] if row["symbol"] == "short_naps")
    assert 100 * sampled / life_of(task) == pytest.approx(100 * in_naps / life_of(task), abs=5)
    assert blocked_in(report, "short_naps") == pytest.approx(task["blocked_ns"], rel=0.1)
    assert task["blocked_ns"] > 6000 * 30_000


def test_time_in_the_run_queue(shell, basic):
    shell.through(*ON_ONE_CPU).run("operf", "--wall", "sh", "-c", f"{basic} 100 & {basic} 100; wait")
    report = shell.report("--waits", "--tree")
    accounts = report["accounting"]["wall"]
    assert accounts["runnable_ns"] > 600 * MS
    assert accounts["kernel_runnable_ns"] == pytest.approx(accounts["runnable_ns"], rel=0.05)
    assert accounts["sampled_runnable_ns"] == pytest.approx(accounts["runnable_ns"], rel=0.05)
    assert wait_in(report, "hot75", "cpu")["weight"] > wait_in(report, "hot25", "cpu")["weight"]


def test_an_idle_pool_comes_after_a_contended_lock(shell, kinds):
    shell.run("operf", "--wall", kinds, "pool")
    report = shell.report("--waits")
    first = report["waits"][0]
    assert (first["comm"], first["symbol"], first["reason"], first["idle"]) == (
        "contender", "take_turn", "lock", False)
    assert woken_share(first, comm="contender", symbol="contend") > 0.9
    pool = wait_in(report, "await_work", "lock")
    assert (pool["idle"], pool["threads"]) == (True, 32) and pool["weight"] > 5 * first["weight"]
    busy, idle = shell.run("opreport", "--waits", "--threshold=1").stdout.split("Idle threads")
    assert "take_turn" in busy and "pool x 32" in idle


@pytest.mark.alone
def test_the_path_through_waits_that_are_too_short_to_be_all_sampled(shell, kinds):
    shell.run("operf", "--wall", kinds, "relay")
    times = path_times(path_of(shell), "comm", "state")
    producer, consumer = times["producer", "running"], times["consumer", "running"]
    assert producer / (producer + consumer) == pytest.approx(0.8, abs=0.1)


@pytest.mark.alone
def test_a_serial_phase_stands_out_by_latency(shell, kinds):
    serial = int(shell.run("operf", "--wall", kinds, "phases").stdout)
    cpu = shell.report("-l", "event:cpu-clock").shares("symbol")
    assert cpu["together"] / cpu["alone"] == pytest.approx(2, abs=0.15)
    latency = shell.report("--latency", "-l", "--tree")
    # With one CPU, or one that is shared, the second phase takes longer, and weighs that much more.
    life = life_of(latency["tasks"][0])
    assert latency["events"][0]["weight"] == pytest.approx(life, rel=0.1)
    assert latency.shares("symbol")["alone"] == pytest.approx(100 * serial / life, abs=5)
    if len(os.sched_getaffinity(0)) > 1:
        assert latency.shares("symbol")["alone"] > cpu["alone"] + 8


def test_threads_that_slept_before_it_attached_and_never_woke(shell, kinds):
    with shell.start_waiting(kinds, "sleepers", 2000) as workload:
        with attached(shell, "--wall", f"--pid={workload.pid}") as operf:
            shell.run("/bin/sleep", 2.2)
            operf.terminate()
            finish(operf)
        finish(workload)
    report = shell.report("--waits")
    sleepers = wait_in(report, "sleep_for_ever", "sleep")
    assert (sleepers["threads"], sleepers["wakers"], report["lost"]) == (2000, [], 0)
    assert sleepers["weight"] == sleepers["not_woken_weight"] == pytest.approx(
        2000 * report["elapsed_ns"], rel=0.01)
    assert report["accounting"]["wall"]["whole_stacks_percent"] == 100


def test_sleepers_do_not_hide_that_the_stacks_of_cpu_samples_are_truncated(shell, kinds):
    shell.run("operf", "--wall", "--stack-size=2048", kinds, "deep", 100)
    for report in (shell.report("-l"), shell.report("--inclusive")):
        assert report["accounting"]["whole_stacks_percent"] < 50
        assert report["accounting"]["wall"]["whole_stacks_percent"] > 95
        assert "cut-stacks" in report.warnings()


def test_the_path_is_as_long_in_each_state_as_a_task_that_shares_its_cpu(shell, kinds, basic):
    crowded = shell.through(*ON_ONE_CPU)
    crowded.run("operf", "--wall", "sh", "-c", f"{basic} 300 & {basic} 300 & exec {kinds} short")
    task = shell.report("--tree")["tasks"][0]
    times = path_times(path_of(shell), "state")
    for state in STATES:
        assert times[state, ] == pytest.approx(task[f"{state}_ns"], rel=0.03, abs=10 * MS)


def test_a_long_wait_lies_in_its_own_windows_and_has_one_waker(shell):
    shell.run("operf", "--wall", "sh", "-c", "sleep 2.5; true")
    whole = shell.report("--waits", "comm:sh")
    (wait,) = [wait for wait in whole["waits"] if wait["weight"] > 2000 * MS]
    assert woken_share(wait, comm="sleep", kind="exit") > 0.99
    start = whole["recordings"][0]["start_time_ns"] / 1e9
    middle = shell.report("comm:sleep", "event:blocked", f"time:@{start + 1.4:.3f}..@{start + 1.5:.3f}")
    assert sum(event["weight"] for event in middle["events"]) == pytest.approx(
        middle["elapsed_ns"], rel=0.001)
    assert middle["elapsed_ns"] < 1500 * MS


def test_nothing_but_its_name_is_stored_of_a_waker_outside(shell, current):
    os.mkfifo(shell.home / "fifo")
    with attached(shell, "--wall", "cat", "fifo") as operf:
        shell.run("/bin/sh", "-c", "exec >fifo; sleep 0.3; echo")
        finish(operf)
    report = shell.report("--waits", "--tree")
    assert [task["comm"] for task in report["tasks"]] == ["cat"]
    wakers = [waker for wait in report["waits"] if wait["reason"] == "pipe" for waker in wait["wakers"]]
    assert {(waker["kind"], waker["comm"], len(waker["stack"])) for waker in wakers} == {
        ("outsider", "sh", 0)}
    assert not list(current.glob("dash*"))


def test_the_daemon_samples_a_cgroups_waits_only_while_it_is_started(daemon, cgroup, shell, waits, kinds):
    with shell.start_waiting(kinds, "sleepers", 1), cgroup.enter(shell).start_waiting(
            "/bin/sh", "-c", f"WORKLOAD_WAITS=1 {waits} 3; exec {kinds} sleepers 1") as inside:
        daemon.control("--wall", f"--cgroup={cgroup.folder}", "--start")
        assert "Waits: sampled" in daemon.status()
        print(file=inside.stdin, flush=True)
        wait_until(lambda: inside.stdout.readline() == "ready\n", "the rounds are over")
        daemon.control("--stop")
        stopped = daemon.report("--waits")
        shell.run("/bin/sleep", 1)
        daemon.control("--start")
        daemon.control("--shutdown")
        finish(inside)
    report = daemon.report("--waits", "--tree")
    assert woken_share(wait_in(report, "take_lock", "lock"), symbol="release_lock") > 0.5
    assert wait_in(report, "sleep_for_ever", "sleep")["threads"] == 1
    first = report["tasks"][0]
    assert sum(first[f"{state}_ns"] for state in STATES) == pytest.approx(report["elapsed_ns"], abs=20 * MS)
    assert report["elapsed_ns"] < report["recordings"][0]["duration_ns"] - 900 * MS
    assert report["elapsed_ns"] > stopped["elapsed_ns"]
    # It left before the pause.
    assert "subject" in {step["comm"] for step in path_of(daemon, "comm:subject")}


def test_a_task_that_joins_the_cgroup_is_not_running_before_that(daemon, cgroup, shell, kinds):
    with shell.start_waiting(kinds, "sleepers", 1) as workload:
        daemon.control("--wall", f"--cgroup={cgroup.folder}", "--start")
        shell.run("/bin/sleep", 1)
        (cgroup.folder / "cgroup.procs").write_text(str(workload.pid))
        shell.run("/bin/sleep", 2.5)
        daemon.control("--shutdown")
        finish(workload)
    events = json.loads(shell.run("opreport", daemon.option, "--format=trace").stdout)["traceEvents"]
    assert any(event["cat"] == "blocked" for event in events)
    assert sum(event["dur"] for event in events if event["cat"] == "running") < 100_000


def test_other_programs_than_the_chosen_image_leave_only_a_name(daemon, cgroup, shell):
    cat = os.path.realpath("/bin/cat")
    daemon.control("--wall", f"--cgroup={cgroup.folder}", f"--image={cat}", "--start")
    cgroup.enter(shell).run("/bin/sh", "-c", "(/bin/sleep 0.3; echo late; /bin/sleep 0.1) | /bin/cat")
    daemon.control("--shutdown")
    report = daemon.report("--waits", "--tree")
    wakers = [waker for wait in report["waits"] if wait["reason"] == "pipe" for waker in wait["wakers"]]
    assert {(waker["kind"], waker["comm"], len(waker["stack"])) for waker in wakers} >= {
        ("outsider", "sh", 0)}
    assert {waker["kind"] for waker in wakers} == {"outsider"}
    assert {task["comm"] for task in report["tasks"] if task["blocked_ns"]} == {"cat"}
    assert {step["comm"] for step in path_of(daemon)} <= {"cat", "sh"}
    assert path_times(path_of(daemon), "state")["blocked", ] > 300 * MS
    assert report["accounting"]["reasons"]["filtered.waits"] > 300


def test_opening_a_fifo_waits_for_a_pipe(shell):
    os.mkfifo(shell.home / "fifo")
    shell.run("operf", "--wall", "sh", "-c", "(sleep 0.3; echo x >fifo) & cat fifo")
    assert max(shell.report("--waits", "comm:cat")["waits"],
               key=lambda wait: wait["weight"])["reason"] == "pipe"


def test_sleeps_side_by_side_that_a_thread_waits_for_are_not_idle(shell):
    shell.run("operf", "--wall", "/usr/bin/python3", "-c", """
import concurrent.futures, time
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    list(pool.map(time.sleep, [0.7, 0.75, 0.8]))""")
    (sleep,) = [wait for wait in shell.report("--waits")["waits"] if wait["reason"] == "sleep"]
    assert (sleep["idle"], sleep["threads"]) == (False, 3)


def test_a_pool_stays_idle_if_its_thread_is_the_last_to_exit(shell, waits):
    """That thread wakes the parent. Which one it is, is a matter of chance."""
    shell.run("operf", "--wall", "sh", "-c", f"for run in $(seq 6); do ({waits} 10; :) & done; wait")
    assert [(wait["idle"], wait["threads"]) for wait in shell.report("--waits")["waits"]
            if (wait["symbol"], wait["reason"]) == ("never_woken", "sleep")] == [(True, 6)]


def test_the_commands_start_is_not_called_running(shell):
    shell.run("operf", "--wall", "sleep", 0.1)
    (task,) = shell.report("--tree")["tasks"]
    # Each wait of under a period may be missing from the path, and there are few.
    assert path_times(path_of(shell), "state")["running", ] < task["running_ns"] + 3 * MS


def test_waits_survive_compaction_and_a_reset(daemon, cgroup, shell, kinds, waits):
    inside = cgroup.enter(shell)
    with inside.start_waiting(kinds, "sleepers", 3) as workload:
        daemon.control("--wall", f"--cgroup={cgroup.folder}", "--coarsen=1s,1d", "--start")
        daemon.control("--reset")
        inside.run(waits, 10)

        def is_compacted():
            inside.run(kinds, "short")  # A session is compacted only as it grows.
            report = daemon.report("time:-1h..")
            return report["span"]["windows"] < report["elapsed_ns"] / 1e9 - 2
        wait_until(is_compacted, "windows are merged")
        daemon.control("--shutdown")
        finish(workload)
    report = daemon.report("--waits", "--tree")
    assert wait_in(report, "sleep_for_ever", "sleep")["weight"] == pytest.approx(
        3 * report["elapsed_ns"], rel=0.02)
    assert woken_share(wait_in(report, "take_lock", "lock"), symbol="release_lock") > 0.8
    subject = report.task(comm="subject")
    assert_lives_are_split_exactly({"tasks": [subject]})
    assert sum(path_times(path_of(daemon, "comm:subject"), "task").values()) >= life_of(subject)
    assert report.warnings().keys() <= {"wall-mismatch", "low-coverage"}


def test_without_bpf_it_gives_the_totals_and_says_what_is_missing(unprivileged_recorder, waits):
    shell = unprivileged_recorder
    result = shell.run("operf", "--wall", waits, 10)
    assert "--wall gives only each task's totals" in result.stderr
    tree = shell.report("--tree")
    assert_lives_are_split_exactly(tree)
    truth = {name: int(time) for name, time in map(str.split, result.stdout.splitlines())}
    subject = tree.task(comm="subject")
    assert subject["running_ns"] == pytest.approx(500 * MS, rel=0.15)
    assert subject["blocked_ns"] >= 0.95 * (truth["take_nap"] + truth["take_lock"])
    assert tree.task(comm="forgotten")["blocked_ns"] > 0.9 * life_of(subject)
    assert "no-wait-stacks" in tree.warnings()
    assert re.search(r"subject \(\d+\): .* running, .* blocked", shell.run("opreport", "--waits").stdout)
    assert "recorded without BPF" in shell.refusal("opreport", "--critical-path")


def test_pauses_cannot_be_combined_with_it(shell):
    assert "would look like waits" in shell.refusal("operf", "--wall", "--on-overflow=block", "true")
