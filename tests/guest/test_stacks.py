"""Whole stacks from the module's samples, of a program without frame pointers."""

import pytest

from .support.machine import ONE_CPU


@pytest.fixture(scope="module", params=["hpet", "timer"])
def recorded(request, guests, programs, time_scale):
    with guests.lend(ONE_CPU) as guest:
        guest.run("operf", "-g", "--driver=module", f"--nmi-source={request.param}", "sh", "-c",
                  f"{programs.frameless_basic} {150 * time_scale}; {programs.page_faults} 400000")
        yield guest


def test_samples_with_stacks_are_all_stored(recorded):
    report = recorded.report("-l")
    assert (report["driver"], report["lost"]) == ("module", 0)
    assert {"hot75", "hot25"} <= report.values("symbol")


def samples_through(guest, *parts):
    lines = guest.run("opreport", "--format=folded").stdout.splitlines()
    return sum(int(line.split()[-1]) for line in lines if all(part in line for part in parts))


def test_user_stacks_are_whole(recorded):
    whole = samples_through(recorded, "basic;_start;", ";main;outer;hot75")
    assert whole > 50
    assert whole >= 0.95 * samples_through(recorded, ";hot75")


def test_the_kernels_frames_are_joined_to_the_users(recorded):
    assert samples_through(recorded, "page_faults;_start;", ";main;touch_pages;asm_exc_page_fault;",
                           ";handle_mm_fault") > 5


@pytest.mark.parametrize("driver", ["module", "perf"])
def test_stacks_go_on_past_a_hole_and_past_the_copy(guests, programs, time_scale, driver):
    with guests.lend(ONE_CPU) as guest:
        guest.run("operf", "-g", f"--driver={driver}", "sh", "-c",
                  f"{programs.large_frames} {400 * time_scale} sparse; "
                  f"{programs.framed_large_frames} {1500 * time_scale} huge")
        for function in (";with_sparse_buffer;leaf", ";with_huge_table"):
            right = samples_through(guest, ";main;driver" + function)
            assert right >= 0.95 * samples_through(guest, function) > 50
