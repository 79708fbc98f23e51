"""Every driver and source gives the same, right answers. Each makes one recording of all the workloads."""

import collections

import pytest

from live.support.report import shares_of
from live.test_opannotate import assert_loops_hold_the_samples

from .support.machine import ONE_CPU, USUAL
from .support.shell import GuestDaemon

Choice = collections.namedtuple("Choice", "driver source task_source")
CHOICES = [Choice("module", "hpet", "module"), Choice("module", "timer", "module"),
           Choice("perf", "timer", "bpf")]


def spin_until_sampled(daemon, cpus, source, time_scale):
    """Gives each CPU's rows in the helper module. How many samples a second gives depends on the host."""
    # With 2,000, 5 points either side of 25% are five standard deviations.
    wanted = (2000 if source == "hpet" else 500) * time_scale
    for _ in range(30):
        daemon.shell.script(f"""for cpu in $(seq 0 {cpus - 1}); do
            taskset $((1 << cpu)) sh -c 'echo {1.5 * wanted:.0f} >/proc/helper/spin' & done; wait""")
        daemon.control("--dump")
        rows = daemon.report("-l", "--group-by=cpu", "lib-image:*helper*").rows
        rows_by_cpu = [[row for row in rows if row["cpu"] == cpu] for cpu in range(cpus)]
        if all(sum(row["samples"] for row in rows) >= wanted for rows in rows_by_cpu):
            return rows_by_cpu
    raise AssertionError(f"too few samples: {rows}")


@pytest.fixture(scope="module", params=CHOICES, ids=lambda choice: f"{choice.driver}-{choice.source}")
def choice(request):
    return request.param


@pytest.fixture(scope="module")
def recorded(guests, choice, programs, basic_rounds, time_scale):
    with guests.lend(ONE_CPU) as guest:
        daemon = GuestDaemon(guest)
        source = [f"--nmi-source={choice.source}"] if choice.driver == "module" else []
        daemon.control(f"--driver={choice.driver}", *source, "--separate=kernel,cpu", "--start")
        daemon.driver_while_running = daemon.driver()
        guest.run(*basic_rounds)
        guest.run(programs.spawn_kinds, 100)
        guest.run(programs.thread_chain, 100)
        guest.script("insmod /helper.ko")
        daemon.rows_of_spin = spin_until_sampled(daemon, ONE_CPU.cpus, choice.source, time_scale)
        daemon.control("--shutdown")
        yield daemon


def test_status_and_reports_say_what_was_used(recorded, choice):
    nmi = choice.source == "hpet"
    assert recorded.driver_while_running == (
        f"Driver: {choice.driver}, sampling by {choice.source} ({'NMI' if nmi else 'not NMI'}), "
        f"tasks from {choice.task_source}")
    report = recorded.report()
    (recording,) = report["recordings"]
    assert (report["driver"], recording["sample_source"], recording["task_source"]) == choice
    assert (report["nmi"], report["lost"]) == (nmi, 0)


def test_functions(recorded, programs):
    report = recorded.report("-l", f"lib-image:{programs.basic}")
    print(report.shares("symbol"))
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})
    assert report["events"][0]["weight"] == pytest.approx(report["samples"] * 1e6, rel=0.05)


def test_source_lines(recorded, programs):
    assert_loops_hold_the_samples(
        recorded.shell.run("opannotate", recorded.option, "--source", f"lib-image:{programs.basic}").stdout)


def test_kinds_and_creators(recorded):
    tree = recorded.report("--tree")
    parent, *children = [task for task in tree["tasks"] if task["comm"] == "spawn_kinds"]
    assert tree.made_by(parent) == children
    assert [child["kind"] for child in children] == ["fork", "vfork", "vfork"]

    main, a, b, c = [tree.task(comm=comm) for comm in ("thread_chain", "A", "B", "C")]
    assert [task["creator"] for task in (a, b, c)] == [main["id"], a["id"], b["id"]]
    assert {(task["kind"], task["process"]) for task in (a, b, c)} == {("clone", main["id"])}


def test_samples_go_to_the_task_that_did_the_work(recorded, programs):
    tree = recorded.report("--tree")
    images = f"lib-image:{programs.spawn_kinds},{programs.thread_chain}"
    rows = recorded.report("-l", "--group-by=thread", images).rows
    _, *children = [task for task in tree["tasks"] if task["comm"] == "spawn_kinds"]
    for symbol, tasks in (("child_work", children), ("work_a", [tree.task(comm="A")]),
                          ("work_c", [tree.task(comm="C")])):
        assert {row["task"] for row in rows if row["symbol"] == symbol} == {task["id"] for task in tasks}


def test_kernel_functions_are_named(recorded):
    rows = recorded.report("-l", "comm:spawn_kinds", "lib-image:*kallsyms").rows
    assert len({row["symbol"] for row in rows}) > 20
    assert shares_of(rows, "symbol")["[unknown]"] < 1


def assert_only_an_nmi_sees_interrupts_off(rows_by_cpu, source):
    for rows in rows_by_cpu:
        share = shares_of(rows, "symbol")["spin_with_interrupts_off"]
        assert {row["image"] for row in rows} == {"[helper]"}
        assert shares_of(rows, "symbol")["spin_with_interrupts_on"] > 65
        print(f"With interrupts off: {share:.1f}% of {sum(row['samples'] for row in rows)} samples")
        assert share == (pytest.approx(25, abs=5) if source == "hpet" else pytest.approx(0, abs=1))


def test_interrupts_off_in_a_module_loaded_after_the_start(recorded, choice):
    assert_only_an_nmi_sees_interrupts_off(recorded.rows_of_spin, choice.source)


@pytest.mark.parametrize("source", ["hpet", "timer"])
@pytest.mark.any_kernel
def test_interrupts_off_on_two_busy_cpus(daemon, helper, source, time_scale):
    daemon.control(f"--nmi-source={source}", "--separate=cpu", "--frequency=2000", "--start")
    rows_by_cpu = spin_until_sampled(daemon, USUAL.cpus, source, time_scale)
    daemon.control("--shutdown")
    assert_only_an_nmi_sees_interrupts_off(rows_by_cpu, source)
