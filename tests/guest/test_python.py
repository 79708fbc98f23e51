"""Python's frames from the module, and from BPF on each kernel."""

import pytest

from live.support.stacks import assert_answers_of_mixed_py, folded
from live.support.waits import MS, wait_in

from .support.machine import on_one_cpu

PYTHON = ["/usr/bin/python3", "-S"]
NAP = """import time
def take_nap():
    time.sleep(1.2)
take_nap()
exec(open("{}").read())"""


@on_one_cpu
@pytest.mark.parametrize("driver", ["module", "perf"])
def test_samples_and_waits(guest, workloads, time_scale, driver):
    guest.run("operf", "--wall", f"--driver={driver}", "--frequency=250", *PYTHON, "-c",
              NAP.format(workloads.sources / "mixed.py"), 750 * time_scale)
    stacks = folded(guest, "event:cpu-clock")
    assert_answers_of_mixed_py(stacks, least=100, callers=("<module>",))
    nap = wait_in(guest.report("--waits"), "take_nap", "sleep")
    assert nap["weight"] == pytest.approx(1200 * MS, rel=0.1)
