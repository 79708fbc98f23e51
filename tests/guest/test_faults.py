"""What only a guest may suffer: CPUs that come and go, a clock that is set, and a reboot."""

import collections

import pytest

from live.support.counts import brief_rows

from .support.machine import ONE_CPU, USUAL
from .support.shell import HOME, NOBODY, GuestDaemon

CPU_1 = "/sys/devices/system/cpu/cpu1/online"
UNTIL = 'until {}; do sleep 0.1; done'


def uptime(guest):
    return float(guest.read("/proc/uptime").split()[0])


def hot_cpus(report):
    return {row["cpu"] for row in report.rows if row["symbol"] == "hot75"}


@pytest.mark.parametrize("driver", ["perf", "module"])
@pytest.mark.any_kernel
def test_the_daemon_follows_cpus(daemon, guest, programs, driver):
    guest.set_online(1, False)
    daemon.control(f"--driver={driver}", "--separate=cpu", "--frequency=250", "--start")
    for turn in ("first", "back"):
        guest.set_online(1, True)
        daemon.control("--dump")
        guest.through("taskset", 2).run(programs.basic, 100)
        guest.set_online(1, False)  # At once, with samples still in its ring.
        daemon.control(f"--save={turn}")
    daemon.control("--shutdown")
    guest.set_online(1, True)
    for turn in ("first", "back"):
        report = daemon.report("-l", "--group-by=cpu", f"session:{turn}", programs.basic)
        assert (hot_cpus(report), report["lost"]) == ({1}, 0)
        assert ("cpu-hotplug" in report.warnings()) == (driver == "perf")
        assert "cpu-not-watched" not in report.warnings()


@pytest.mark.any_kernel
def test_events_of_tasks_reach_a_cpu_that_was_offline_at_the_start(guest, programs):
    paranoid = guest.read("/proc/sys/kernel/perf_event_paranoid").strip()
    guest.write("/proc/sys/kernel/perf_event_paranoid", 2)
    guest.set_online(1, False)
    script = f"echo ready; read -r _; unset WORKLOAD_WAITS; taskset 2 {programs.basic} 100"
    with guest.through(*NOBODY).start_waiting("operf", "--separate-cpu", "sh", "-c", script):
        for online in (True, False, True):
            guest.set_online(1, online)
    guest.write("/proc/sys/kernel/perf_event_paranoid", paranoid)
    report = guest.report("-l", "--group-by=cpu", programs.basic)
    assert hot_cpus(report) == {1}
    assert "cpu-not-watched" not in report.warnings()


@pytest.mark.any_kernel
def test_ocount_follows_cpus(guest, programs):
    guest.set_online(1, False)
    turns = "".join(f"""echo 1 >{CPU_1}
        {UNTIL.format(f'[ $(grep -c "come online" notices) -ge {turn} ]')}
        taskset 2 {programs.basic} 100; sleep 3; echo 0 >{CPU_1}
        """ for turn in (1, 2))
    began = uptime(guest)
    output = guest.script(f"""ocount -s -c -b -e cpu-clock,page-faults >counts 2>notices &
        {UNTIL.format('grep -q counting notices')}
        {turns}
        kill -TERM $!; wait $!; echo 1 >{CPU_1}; cat counts""").stdout
    rows = brief_rows(output)
    assert rows[1, "page-faults"][0] > 50
    assert 0.7 * 0.8 < rows[1, "cpu-clock"][0] / 1e9 < uptime(guest) - began - 5  # It slept for 6 s.


@pytest.mark.parametrize("step", [-86400, 86400], ids=["back", "forward"])
@pytest.mark.any_kernel
def test_a_stepped_clock(daemon, guest, programs, step):
    def set_clock(by):
        guest.script(f"date -s @$(($(date +%s) + {by}))")

    daemon.control("--driver=perf", "--frequency=250", "--start")
    with guest.start_waiting("/bin/sh", "-c", f"{programs.toy_jit} 200 map | (read -r _; cat)"):
        daemon.control("--dump")
        set_clock(step)
    guest.script(f"cp {programs.basic} fresh; ./fresh 200")
    daemon.control("--shutdown")
    set_clock(-step)
    report = daemon.report("-l")
    assert {"first", "second", "hot75", "hot25"} <= report.values("symbol")
    (recording,) = report["recordings"]
    assert (recording["state"], report["lost"]) == ("finished", 0)
    assert recording["duration_ns"] < 3600e9


@pytest.mark.any_kernel
def test_a_reboot_between_two_runs(guests, programs):
    def record_as_pid_9000(guest, program):
        daemon = GuestDaemon(guest)
        guest.make_cgroup("/job")
        daemon.control("--driver=perf", "--cgroup=/job", "--start")
        guest.script(f"""sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs
            echo 8999 >/proc/sys/kernel/ns_last_pid; {program} 100; true'""")
        daemon.control("--dump")
        return daemon

    def samples_by_name(report):
        samples = collections.Counter()
        for row in report.rows:
            samples[row["image"], row["symbol"]] += row["samples"]
        return samples

    with guests.lend(USUAL) as guest:
        daemon = record_as_pid_9000(guest, programs.spawn_kinds)
        daemon.kill()  # As a power cut would.
        before = daemon.report("-l", "comm:spawn_kinds")
        session = guest.script("tar cz session/lock session/samples | base64").stdout
    with guests.lend(ONE_CPU) as guest:
        guest.script(f"echo '{session}' | base64 -d | tar xz")
        daemon = record_as_pid_9000(guest, programs.basic)
        # Only the samples were carried over. Kept files are named by content, so this brings them back.
        guest.script(f"cp {programs.spawn_kinds} again")
        guest.make_cgroup("/job").run(HOME / "again", 20)
        daemon.control("--shutdown")
        after = daemon.report("-l", "comm:spawn_kinds")
        tree = daemon.report("--tree")
    assert any(row["image"] == "kallsyms" and row["symbol"] != "[unknown]" for row in before.rows)
    for image in ("kallsyms", str(programs.spawn_kinds)):
        assert ({key: count for key, count in samples_by_name(after).items() if key[0] == image}
                == {key: count for key, count in samples_by_name(before).items() if key[0] == image})
    assert [recording["state"] for recording in tree["recordings"]] == ["cut-short", "finished"]
    assert [task["comm"] for task in tree["tasks"] if task["tid"] == 9000] == ["spawn_kinds", "basic"]
