"""The other guest tests can pass only if trouble in the kernel would have been seen."""

import pytest


@pytest.mark.parametrize("action, number, sign", [
    ("warn", 1, "WARNING"), ("overrun", 64, "Redzone"), ("nmi", 1, "unknown reason")])
@pytest.mark.any_kernel
def test_trouble_fails_the_command_that_caused_it(guest, helper, action, number, sign):
    with pytest.raises(AssertionError, match=f"(?s)in trouble.*{sign}"):
        guest.write(f"/proc/helper/{action}", number)


def test_the_guest_runs_the_kernel_that_it_is_named_for(guest, kernel):
    assert guest.script("uname -r").stdout.startswith(f"{kernel.series}.")
