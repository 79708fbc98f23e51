"""Hardware events: on a PMU where there is one, and everywhere on the hybrid CPU of libfake_pmu.c."""

import os

import pytest

from .support.counts import brief_counts, brief_rows, listed_events
from .support.report import weight_of

FAULTS = 20000
SOURCES = "/sys/bus/event_source/devices"


@pytest.mark.pmu
@pytest.mark.parametrize("event", ["CPU_CLK_UNHALTED:2000000", "instructions", "BR_INST_RETIRED", "r00c0"])
def test_a_hardware_event_is_sampled(user, basic, unit, event):
    user.run("operf", "-e", event, basic, unit)
    report = user.report("-l")
    assert [event["name"] for event in report["events"]] == [event.split(":")[0]]
    shares = report.shares("symbol")
    assert shares["hot75"] > shares["hot25"] > 5


@pytest.mark.pmu
def test_a_name_and_its_raw_code_count_the_same(user, basic):
    """0xc0 is instructions retired for both Intel and AMD."""
    rows = brief_rows(user.run("ocount", "-b", "-e", "INST_RETIRED,r00c0", basic, 50).stdout)
    assert rows["INST_RETIRED"][0] == pytest.approx(rows["r00c0"][0], rel=0.1)
    assert rows["r00c0"][0] > 10e6


@pytest.mark.pmu
def test_more_events_than_counters_are_scaled(user, basic, unit):
    (alone, _), = brief_rows(user.run("ocount", "-b", "-e", "branches", basic, unit).stdout).values()
    (count, percent), = brief_rows(user.run("ocount", "-b", "-e", ",".join(["branches"] * 32), basic,
                                            unit).stdout).values()
    assert percent < 50
    assert alone / 2 < count < alone * 2


@pytest.fixture
def cpus():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    return sorted(os.sched_getaffinity(0))[:2]


def with_fake_pmu(shell, workloads, cpus, kinds):
    """A shell with a mount namespace of its own, in which the kernel seems to list these PMUs."""
    sources = shell.home / "sources"
    for (name, perf_type), cpu in zip(kinds.items(), cpus):
        (sources / name).mkdir(parents=True)
        (sources / name / "type").write_text(f"{perf_type}\n")
        (sources / name / "cpus").write_text(f"{cpu}\n")
    library = workloads.build("libfake_pmu.c", "-shared", "-fPIC")
    return shell.through("unshare", "--mount",
                         "sh", "-c", f'mount --bind {sources} {SOURCES} && exec "$@"', "sh",
                         "taskset", "-c", cpus[-1] if len(kinds) > 1 else cpus[0],
                         "env", f"LD_PRELOAD={library}", f"CORE_CPU={cpus[0]}", f"ATOM_CPU={cpus[1]}",
                         "LIBPFM_FORCE_PMU=skl")


@pytest.fixture
def hybrid(shell, workloads, cpus):
    """The commands themselves run on the second kind of core."""
    return with_fake_pmu(shell, workloads, cpus, {"cpu_core": 4, "cpu_atom": 10})


def on_each(cpus, *commands):
    return ["sh", "-c", "; ".join(f"taskset -c {cpu} {command}" for cpu, command in zip(cpus, commands))]


@pytest.mark.root
def test_each_kind_of_core_is_counted_once(hybrid, workloads, cpus):
    program = workloads.build("page_faults.c")
    units = {"instructions": 3, "r00c0": 3, "cpu_atom/instructions/": 2, "dTLB-load-misses": 1, "L2_RQSTS": 1}
    result = hybrid.run("ocount", "-b", "-e", ",".join(units),
                        *on_each(cpus, f"{program} {FAULTS}", f"{program} {2 * FAULTS}"))
    assert {event: count / FAULTS for event, (count, _) in brief_rows(result.stdout).items()} == \
        pytest.approx(units, abs=0.1)
    assert "dTLB-load-misses is counted only on cpu_core" in result.stderr


@pytest.mark.root
def test_each_cpu_is_counted_by_its_own_kind(hybrid, cpus):
    output = hybrid.run("ocount", "-b", "-e", "cycles,cpu_core/cycles", "-c", "-C", f"{cpus[0]},{cpus[1]}",
                        "-i", "100:1").stdout
    counts = brief_counts("\n" + output.split("\n", 2)[2])
    assert {key for key, count in counts.items() if count > 0} == \
        {(cpus[0], "cycles"), (cpus[1], "cycles"), (cpus[0], "cpu_core/cycles")}


@pytest.mark.root
@pytest.mark.parametrize("event, sampled", [("default", 2), ("cpu_atom/cycles:1000000", 1)])
def test_each_kind_of_core_is_sampled(hybrid, shell, basic, cpus, event, sampled):
    hybrid.run("operf", "--driver=perf", "-c", "-e", event, *on_each(cpus, f"{basic} 50", f"{basic} 50"))
    assert shell.report()["events"][0]["name"].endswith("cycles")
    for cpu in cpus[-sampled:]:
        assert weight_of(shell.report(f"cpu:{cpu}").rows) > 150e6
    if sampled == 1:
        assert "samples matches" in shell.refusal("opreport", f"cpu:{cpus[0]}")


@pytest.mark.root
def test_time_without_a_counter_is_made_up_for(shell, workloads, cpus):
    """With only the first PMU listed, time on the second CPU is like time without a counter."""
    plain = with_fake_pmu(shell, workloads, cpus, {"cpu": 4})
    command = ["/usr/bin/python3", "-c", f"""
import os, time
for cpu, until in ({cpus[1]}, 0.3), ({cpus[0]}, 0.4):
    os.sched_setaffinity(0, [cpu])
    while time.process_time() < until:
        pass"""]
    rows = brief_rows(plain.run("ocount", "-b", "-e", "cycles,cpu-clock", *command).stdout)
    assert rows["cycles"][0] == pytest.approx(rows["cpu-clock"][0], rel=0.05)
    assert 5 < rows["cycles"][1] < 60
    assert "Event counts (scaled)" in plain.run("ocount", *command).stdout


@pytest.mark.root
def test_an_event_that_the_kernel_lacks_is_neither_listed_nor_taken(hybrid):
    names = listed_events(hybrid.run("ophelp").stdout)
    assert {"instructions", "LLC_MISSES", "UOPS_ISSUED"} <= set(names) and "bus-cycles" not in names
    assert "cannot count CPU_CLK_UNHALTED with the unit mask 0x1" in \
        hybrid.refusal("operf", "-e", "CPU_CLK_UNHALTED:100000:1", "true")
