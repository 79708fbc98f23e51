"""The interrupts and softirqs of an otherwise idle CPU are sampled, and its idling is not."""

import pytest

from live.support.report import weight_of

from .support.machine import on_one_cpu

WITHOUT_BPF = ["/usr/bin/setpriv", "--bounding-set=-bpf,-sys_admin"]


@on_one_cpu
@pytest.mark.parametrize("settings, wrapper, kind", [
    (["--nmi-source=hpet"], [], "hardirq"),
    (["--driver=module", "--nmi-source=timer", "--callgraph=64"], [], "softirq"),
    (["--driver=perf", "--callgraph=64"], [], "softirq"),
    (["--driver=perf"], WITHOUT_BPF, "softirq"),
], ids=["hpet", "module-timer", "perf", "perf-without-bpf"])
@pytest.mark.any_kernel
def test_interrupt_work_is_kept_under_a_pseudo_task(daemon, guest, helper, settings, wrapper, kind):
    guest.write("/proc/sys/kernel/perf_event_paranoid", 2)
    guest.through(*wrapper).run("opcontrol", daemon.option, *settings, "--start")
    guest.write("/proc/sys/kernel/perf_event_paranoid", 3)
    # Under emulation the daemon is busy for seconds with its first samples, and leaves the CPU no idle time.
    for _ in range(12):
        guest.write(f"/proc/helper/{kind}", 1500)
        daemon.control("--dump")
        report = daemon.report("-l", "--group-by=process")
        spinning = [row for row in report.rows if row["symbol"] == "spin_in_interrupt"]
        interrupts = [row for row in report.rows if (row["pid"], row["comm"]) == (0, "[interrupts]")]
        while_idle = weight_of([row for row in spinning if row in interrupts])
        if while_idle > 0.3 * weight_of(spinning):
            break
    daemon.control("--shutdown")

    true_ns = int(guest.read("/sys/module/helper/parameters/interrupt_ns"))
    print(f"{weight_of(spinning) / true_ns:.0%} of {true_ns / 1e6:.0f} ms")
    # Under emulation on a busy host, many interrupts come too late to count.
    assert 0.35 * true_ns < weight_of(spinning) < 1.2 * true_ns
    assert while_idle > 0.3 * weight_of(spinning)
    assert weight_of([row for row in interrupts if row not in spinning]) < 0.5 * weight_of(spinning)
    assert report["accounting"]["explained_percent"] < 125
    if "--callgraph=64" in settings:
        stacks = guest.run("opreport", daemon.option, "--format=folded", "comm:*interrupts*").stdout
        assert "[truncated]" not in stacks and "do_idle" in stacks
