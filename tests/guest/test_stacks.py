"""Whole stacks from the module's samples, of a program without frame pointers."""

import pytest

from .support.machine import ONE_CPU


@pytest.fixture(scope="module")
def recorded(guests, programs, scale):
    with guests.lend(ONE_CPU) as guest:
        guest.run("operf", "-g", "--driver=module", "--nmi-source=hpet", "sh", "-c",
                  f"{programs.frameless_basic} {150 * scale}; {programs.page_faults} 40000")
        yield guest


def test_samples_with_stacks_are_all_stored(recorded):
    report = recorded.report("-l")
    assert (report["driver"], report["lost"]) == ("module", 0)
    assert {"hot75", "hot25"} <= report.values("symbol")
