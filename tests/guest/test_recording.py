"""opcontrol and operf in a guest: events, cgroups, namespaces and rights."""

import pytest

from .support.machine import on_one_cpu
from .support.shell import NOBODY


def test_a_thousand_forks_lose_no_record(daemon, guest, programs, scale):
    daemon.control("--start")
    for _ in range(scale):
        guest.script(f"for mask in 1 2; do taskset $mask {programs.forks} 500 & done; wait")
    daemon.control("--shutdown")
    tree = daemon.report("--tree")
    tasks = [task for task in tree["tasks"] if task["comm"] == "forks"]
    parents = [task for task in tasks if tree.made_by(task)]
    kinds = [[child["kind"] for child in tree.made_by(task)] for task in parents]
    assert kinds == [["fork"] * 500] * 2 * scale
    (recording,) = tree["recordings"]
    assert recording["task_source"] == "module"
    assert {name: count for name, count in recording["counters"].items() if "lost" in name and count} == {}


@on_one_cpu
def test_several_events_in_one_cgroup(daemon, guest, programs, basic_rounds):
    inside = guest.make_cgroup("/chosen/below")
    daemon.control("--driver=module", "--cgroup=/chosen", "--event=cpu-clock", "--event=page-faults:10",
                   "--start")
    assert "sampling by hpet" in daemon.driver()
    inside.run(*basic_rounds)
    inside.run(programs.page_faults, 5000)
    guest.run(programs.thread_chain, 100)
    guest.run(programs.page_faults, 5000)
    daemon.control("--shutdown")

    report = daemon.report("-l", "--group-by=cgroup")
    assert report.values("cgroup") == {"/chosen/below"}
    assert str(programs.thread_chain) not in report.values("image")
    weights = {(row["event"], row["symbol"]): row["weight"] for row in report.rows}
    assert weights["page-faults", "touch_pages"] == pytest.approx(5000, abs=10)
    hot75, hot25 = weights["cpu-clock", "hot75"], weights["cpu-clock", "hot25"]
    assert 100 * hot75 / (hot75 + hot25) == pytest.approx(75, abs=3)


@on_one_cpu
def test_a_recorder_in_a_pid_namespace_uses_its_pids(daemon, guest, programs):
    pid = guest.run("/bin/unshare", "-p", "-f", "--mount-proc", "sh", "-ec", f"""
        opcontrol {daemon.option} --driver=module --start >&2
        {programs.basic} 100 & wait $!; echo $!
        opcontrol {daemon.option} --shutdown >&2""").stdout
    assert daemon.report("--group-by=process", programs.basic).values("pid") == {int(pid)}
    tree = daemon.report("--tree")
    task = tree.task(comm="basic")
    assert (task["kind"], task["pid"], tree.task(id=task["creator"])["pid"]) == ("fork", int(pid), 1)


@on_one_cpu
@pytest.mark.parametrize("driver", ["perf", "module"])
@pytest.mark.any_kernel
def test_operf_uses_the_module_only_if_it_is_loaded(guest, programs, driver):
    if driver == "module":
        guest.run("opcontrol", "--init")
    guest.run("operf", programs.exec_from_thread, programs.basic, 50)
    assert guest.modules() == (["opkin"] if driver == "module" else [])
    report = guest.report("-l")
    assert (report["driver"], report["recordings"][0]["per_task"]) == (driver, False)
    assert {"hot75", "hot25"} <= report.values("symbol")
    tree = guest.report("--tree")
    assert [(task["kind"], task["comm"]) for task in tree["tasks"]] == [
        ("existing", "exec_from_threa"), ("clone", "basic")]


def test_at_debians_setting_an_unprivileged_operf_names_it_and_the_cure(guest, programs):
    assert guest.read("/proc/sys/kernel/perf_event_paranoid") == "3\n"
    message = guest.through(*NOBODY).refusal("operf", programs.basic)
    assert "kernel.perf_event_paranoid is 3" in message
    assert "sysctl kernel.perf_event_paranoid=2" in message


@on_one_cpu
@pytest.mark.any_kernel
def test_after_that_cure_it_records(guest, programs, basic_rounds):
    nobody = guest.through(*NOBODY)
    guest.write("/proc/sys/kernel/perf_event_paranoid", 2)
    nobody.run("operf", *basic_rounds)
    guest.write("/proc/sys/kernel/perf_event_paranoid", 3)
    nobody.report("-l", f"lib-image:{programs.basic}").assert_shares("symbol", {"hot75": 75, "hot25": 25})


@pytest.mark.any_kernel
def test_the_pmu_cannot_be_chosen_where_there_is_none(daemon):
    assert "PMU" in daemon.refusal("--nmi-source=pmu", "--start")
