"""operf follows its command by descent with either driver, and shows it its caller's limits."""

import pytest

from .support.machine import on_one_cpu

SHOW_LIMITS = "cd /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup); cat memory.max cpu.max"


@on_one_cpu
@pytest.mark.parametrize("mode", ["drop", "block"])
@pytest.mark.any_kernel
def test_the_command_sees_its_callers_limits(guest, mode):
    guest.write("/sys/fs/cgroup/cgroup.subtree_control", "+memory +cpu")
    limited = guest.make_cgroup("/limited")
    guest.write("/sys/fs/cgroup/limited/memory.max", 256 << 20)
    guest.write("/sys/fs/cgroup/limited/cpu.max", "100000 100000")
    mounts = guest.read("/proc/mounts")
    shown = limited.run("operf", f"--on-overflow={mode}", "sh", "-c", SHOW_LIMITS).stdout
    assert shown == f"{256 << 20}\n100000 100000\n"
    assert guest.read("/proc/mounts") == mounts
    assert guest.script("find /sys/fs/cgroup/limited -mindepth 1 -type d").stdout == ""
    guest.write("/sys/fs/cgroup/cgroup.subtree_control", "-memory -cpu")


@on_one_cpu
@pytest.mark.parametrize("driver", ["module", "perf"])
@pytest.mark.parametrize("namespace", ["", "unshare -p -f --mount-proc"], ids=["host", "pid-namespace"])
def test_descendants_are_followed_across_cgroups_and_strangers_are_not(guest, programs, driver, namespace):
    guest.make_cgroup("/elsewhere")
    server = (f"(read go <go; echo 0 >/sys/fs/cgroup/elsewhere/cgroup.procs; {programs.basic} 100; exit) & "
              "echo >forked; wait")
    guest.script(f"""mkfifo go forked said; opcontrol --init
        {namespace} sh -ec '
            sh -c "{server}" & server=$!
            read _ <forked
            operf --driver={driver} --pid $server 2>said & exec 3<said
            while read line <&3; do [ "$line" != "operf: Profiler started" ] || break; done
            {programs.thread_chain} 30
            echo >go; cat <&3; wait $!'""")
    tree = guest.report("--tree")
    assert tree["driver"] == driver
    assert [(task["comm"], task["kind"]) for task in tree["tasks"]] == [
        ("sh", "existing"), ("sh", "existing"), ("basic", "fork")]
    assert 400e6 < tree["cpu_ns"] < 400e6 + 300e6  # An emulated exec is slow.
    report = guest.report("-l", "--group-by=cgroup", programs.basic)
    assert report.values("cgroup") == {"/elsewhere"} and {"hot75", "hot25"} <= report.values("symbol")
