"""Drives /dev/opkin through programs/recorder.c. The numbers are those of module/opkin_device.h."""

import json

from .shell import command_line

COUNTER, HPET = 1, 2
KERNEL, USER, REDRAW, FREQUENCY = 1, 2, 4, 8
CGROUP, COMMAND_LINES, KERNEL_STACK, USER_STACK = 1, 2, 4, 8

# From linux/perf_event.h.
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
CPU_CLOCK, TASK_CLOCK, PAGE_FAULTS = 0, 1, 2

MILLISECOND = 1000000


def counter(config, period, flags=KERNEL | USER, perf_type=SOFTWARE, source=COUNTER, reserved=0):
    return f"event={source},{flags},{period},{perf_type},{reserved},{config}"


def hpet(period=MILLISECOND, flags=KERNEL | USER | REDRAW):
    return counter(0, period, flags, perf_type=0, source=HPET)


# For tests of task records alone.
RARE_EVENT = counter(PAGE_FAULTS, 1 << 40)


class Capture:
    def __init__(self, json_lines, commands_output):
        *self.records, self.summary = map(json.loads, json_lines.splitlines())
        self.records.sort(key=lambda record: record["time"])
        self.output = commands_output

    def __getitem__(self, key):
        return self.summary[key]

    def select(self, *types, **fields):
        return [record for record in self.records
                if record["type"] in types and fields.items() <= record.items()]


class Device:
    def __init__(self, shell, recorder):
        self.shell = shell
        self.recorder = recorder

    def through(self, *wrapper):
        return Device(self.shell.through(*wrapper), self.recorder)

    def in_pid_namespace(self):
        """There the only tasks are the recorder, which has pid 1, and its command's."""
        return self.through("unshare", "-p", "-f")

    def record(self, settings, *command):
        capture = self._run(settings, command)
        assert capture["error"] is None, capture.summary
        return capture

    def held_by(self, workload, *settings):
        """A context in which it records, while a workload waits."""
        recorder = command_line(self.recorder, *settings, "--", workload, 0)
        return self.shell.start_waiting("sh", "-c", f"{recorder} 2>&1 >/dev/null")

    def attempt(self, *settings):
        """Gives the name of the error, or None, and the module's reason."""
        summary = self._run(settings, ["true"]).summary
        return summary["error"], summary.get("reason")

    def _run(self, settings, command):
        result = self.shell.run(self.recorder, *settings, "--", *command)
        return Capture(result.stdout, result.stderr)
