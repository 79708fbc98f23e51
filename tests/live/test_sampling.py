"""What is sampled, how often, and what reaches the session folder."""

import os
import re
from pathlib import Path

import pytest

from .support.cgroup import own_cgroup
from .support.report import weight_of
from .support.shell import finish, wait_until

BASIC_ANSWER = {"hot75": 75, "hot25": 25}


@pytest.mark.sanitized
def test_a_program_started_after_the_daemon(daemon, basic, unit):
    daemon.record(basic, unit)
    daemon.report("-l", basic).assert_own_shares("symbol", BASIC_ANSWER)


@pytest.mark.sanitized
def test_a_program_that_was_already_running(daemon, basic, unit):
    with daemon.shell.start_waiting(basic, unit) as program:
        daemon.control("--start")
        finish(program)
    daemon.control("--shutdown")
    daemon.report("-l", basic).assert_own_shares("symbol", BASIC_ANSWER)
    assert daemon.report("--tree").task(tid=program.pid, comm="basic")["kind"] == "existing"


def test_a_library_that_was_already_mapped(daemon, workloads, unit):
    program = workloads.library_user()
    with daemon.shell.start_waiting(program, unit) as process:
        daemon.control("--separate=lib", "--start")
        finish(process)
    daemon.control("--shutdown")
    daemon.report("-l", program).assert_own_shares("symbol", {"in_library": 75, "in_program": 25})


def test_a_program_under_operf_without_root(unprivileged_recorder, basic, unit):
    unprivileged_recorder.run("operf", basic, unit)
    unprivileged_recorder.report("-l", basic).assert_own_shares("symbol", BASIC_ANSWER)


def test_every_cpu_is_sampled_as_soon_as_start_returns(daemon, basic):
    cpus = os.sched_getaffinity(0)
    daemon.control("--separate=cpu", "--start")
    for cpu in cpus:
        daemon.shell.through("taskset", "--cpu-list", cpu).run(basic, 100)
    daemon.control("--shutdown")
    rows = daemon.report("--group-by=cpu", f"lib-image:{basic}").rows
    assert {row["cpu"]: row["samples"] for row in rows} == pytest.approx(dict.fromkeys(cpus, 400), rel=0.2)


@pytest.mark.sanitized
def test_samples_can_be_read_while_the_daemon_runs_without_a_dump(daemon, basic, unit):
    def samples_so_far():
        with daemon.shell.start("opreport", daemon.option, "--no-header", basic) as opreport:
            return sum(int(count) for count in opreport.communicate()[0].split()[:1])

    daemon.control("--start")
    daemon.shell.run(basic, unit)
    wait_until(lambda: samples_so_far() > 3.2 * unit, "the samples are on disk")
    report = daemon.report("-l", basic)
    assert report.shares("symbol").most_common(1)[0][0] == "hot75"
    assert "cut-short" not in [warning["code"] for warning in report["warnings"]]


def busy_and_idle_seconds():
    user, nice, system, idle, iowait, *others = map(int, Path("/proc/stat").read_text().split()[1:9])
    tick = 1 / os.sysconf("SC_CLK_TCK")
    return tick * (user + nice + system + sum(others)), tick * (idle + iowait)


@pytest.mark.alone  # It needs idle time.
def test_idle_time_is_left_out(daemon, basic):
    def spent():
        return [now - then for now, then in zip(busy_and_idle_seconds(), before)]

    daemon.control("-e", "cpu-clock", "--start-daemon")
    before = busy_and_idle_seconds()
    daemon.control("--start")
    daemon.shell.run(basic, 50)
    wait_until(lambda: spent()[1] > 2 or spent()[0] > 20, "the CPUs have idled, or seem never to")
    daemon.control("--stop")
    busy, idle = spent()
    daemon.control("--shutdown")
    assert 0.16 < weight_of(daemon.report().rows) / 1e9 < 1.05 * busy + idle / 4


def test_sleep_is_not_cpu_time(recorder, basic):
    recorder.run("operf", "sh", "-c", f"sleep 1; {basic} 100")
    assert recorder.report()["samples"] == pytest.approx(400, rel=0.2)


def test_reports_name_the_default_event(recorder, copy_recording, basic, default_event):
    copy_recording(basic, 25)
    assert [event["name"] for event in recorder.report()["events"]] == [default_event]
    assert f"Counted {default_event} events" in recorder.run("opreport").stdout


@pytest.mark.parametrize("options, per_second", [
    (["-e", "cpu-clock"], 1000),
    (["-e", "cpu-clock", "--frequency=250"], 250),
    (["-e", "cpu-clock", "--frequency=4000"], 4000),
    (["-e", "cpu-clock:2000000", "--frequency=4000"], 500),
])
@pytest.mark.parametrize("command", ["operf", "opcontrol"])
def test_the_rate_sets_the_samples_but_not_the_weight(request, command, options, per_second, basic, unit):
    if command == "operf":
        session = request.getfixturevalue("recorder")
        session.run("operf", *options, basic, unit)
    else:
        session = request.getfixturevalue("daemon")
        session.record(basic, unit, settings=options)
    seconds = 4 * unit / 1000
    (event,) = session.report(basic)["events"]
    assert (event["name"], event["unit"]) == ("cpu-clock", "ns")
    assert event["samples"] == pytest.approx(per_second * seconds, rel=0.2)
    assert event["weight"] == pytest.approx(seconds * 1e9, rel=0.2)


@pytest.mark.root
@pytest.mark.parametrize("modes, in_program", [("0:1", 100), ("1:0", 0), ("1:1", 25)])
def test_an_event_can_leave_out_the_kernel_or_user_space(shell, workloads, unit, modes, in_program):
    program = workloads.build("in_kernel.c")
    shell.run("operf", "-e", f"cpu-clock:1000000:0:{modes}", program, unit)
    shell.report().assert_shares("image", {str(program): in_program}, within=5)


def test_a_library_that_is_never_sampled_has_no_sample_file(recorder, workloads):
    script = f"echo $$ >pid; exec {workloads.library_user()}"
    with recorder.start_waiting("operf", "sh", "-c", script) as operf:
        pid = int((recorder.home / "pid").read_text())
        with open(f"/proc/{pid}/maps") as maps:
            assert re.search(r" r-xp .*/libidle\.so$", maps.read(), re.MULTILINE)
        finish(operf)
    names = [file.name for file in (recorder.home / "oprofile_data/samples/current").glob("*.samples")]
    assert len([name for name in names if name.startswith("libbusy.so-")]) == 1
    assert [name for name in names if name.startswith("libidle.so-")] == []


def test_threads_and_processes_share_one_sample_file(recorder, workloads):
    recorder.run("operf", workloads.build("server.c"), 20)
    assert len(list((recorder.home / "oprofile_data/samples/current").glob("server-*.samples"))) == 1


def test_a_run_without_samples_still_has_its_journal(recorder):
    recorder.run("operf", "-e", "cpu-clock:1000000000:0:0:1", "sh", "-c", "/bin/true; exit")
    session = recorder.home / "oprofile_data/samples/current"
    assert list(session.glob("*.samples")) == []
    assert list(session.glob("journal*")) != []
    assert [task["comm"] for task in recorder.report("--tree")["tasks"]] == ["sh", "true"]


def test_cgroups_split_a_programs_rows(cgroup, daemon, basic, unit):
    daemon.control("--start")
    cgroup.enter(daemon.shell).run(basic, 0.75 * unit)
    daemon.shell.run(basic, 0.25 * unit)
    daemon.control("--shutdown")
    daemon.report("--group-by=cgroup", basic).assert_shares("cgroup", {cgroup.name: 75, own_cgroup(): 25})
