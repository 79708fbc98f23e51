"""The running guests of one kernel. Booting is slow, so a guest serves test after test while all is well."""

import contextlib
import itertools

from .machine import Machine
from .shell import GuestShell


class Guests:
    def __init__(self, kernel, initramfs, logs, session):
        self.kernel = kernel
        self.initramfs = initramfs
        self.session = session
        self.consoles = (logs / f"{number}.log" for number in itertools.count(1))
        self.idle = {}

    @contextlib.contextmanager
    def lend(self, hardware):
        """Gives a root shell in an empty HOME, with no module loaded."""
        failures_before = self.session.testsfailed
        machine = self.idle.pop(hardware, None)
        with contextlib.ExitStack() as on_failure:
            if machine is None:
                machine = Machine(self.kernel, self.initramfs, hardware, next(self.consoles))
            on_failure.callback(machine.close)
            machine.wait_until_booted()
            yield GuestShell(machine)
            if self.session.testsfailed == failures_before:
                GuestShell(machine).tidy()
                self.idle[hardware] = machine
                on_failure.pop_all()

    def close(self):
        for machine in self.idle.values():
            machine.close()
        for machine in self.idle.values():
            machine.assert_no_trouble()
