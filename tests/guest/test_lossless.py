"""--on-overflow=block with the module, on the guests' kernels."""

import pytest

from live.support.freezer import losses

from .support.machine import on_one_cpu

FOLDER = "/sys/fs/cgroup/chosen"
UNTIL_FROZEN = f"until grep -q 'frozen 1' {FOLDER}/cgroup.events; do sleep 0.1; done"


@on_one_cpu
@pytest.mark.any_kernel
def test_the_tasks_wait_for_a_stopped_daemon_and_not_for_a_dead_one(daemon, guest, programs):
    guest.make_cgroup("/chosen")
    daemon.control("--driver=module", "--cgroup=/chosen", "--on-overflow=block", "--event=page-faults:10",
                   "--start")
    pid = daemon.pid()
    guest.script(f"kill -STOP {pid}; {UNTIL_FROZEN}")
    guest.script(f"""(echo 0 >{FOLDER}/cgroup.procs; {programs.page_faults} 2000; echo >ended) &
        sleep 1; [ ! -e ended ]; kill -CONT {pid}; until [ -e ended ]; do sleep 0.1; done""")
    daemon.control("--dump")
    report = daemon.report("-l", programs.page_faults)
    assert losses(report) == {} and report["accounting"]["paused_ns"] >= 1e9
    faults = sum(row["samples"] for row in report.rows if row["symbol"] == "touch_pages")
    assert faults == pytest.approx(200, abs=2)

    guest.script(f"kill -STOP {pid}; {UNTIL_FROZEN}")
    daemon.kill()
    guest.script(f"until grep -q 0 {FOLDER}/cgroup.freeze; do sleep 0.1; done")
