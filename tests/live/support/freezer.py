"""Watching a recorder pause its tasks: their cgroup's freezer, and the recorder's watchdog."""

import contextlib
import os
import signal
from pathlib import Path

from .shell import wait_until


def is_set_to_freeze(folder):
    return (folder / "cgroup.freeze").read_text() == "1\n"


def wait_until_frozen(folder):
    wait_until(lambda: "frozen 1" in (folder / "cgroup.events").read_text(), "the tasks are frozen")


def wait_until_thawed(folder):
    wait_until(lambda: not is_set_to_freeze(folder), "the tasks are thawed")


def state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", 0
    return state, int(parent)


def threads_of(pid):
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def wait_until_dead(pid):
    wait_until(lambda: state_and_parent(pid)[0] in "XZ", f"{pid} has ended")


def watchdog_of(recorder, other_than=None):
    """Waits until there is one."""
    found = []

    def look():
        for pid in (int(folder.name) for folder in Path("/proc").glob("[0-9]*")):
            with contextlib.suppress(OSError):
                if (pid != other_than and state_and_parent(pid)[1] == recorder
                        and Path(f"/proc/{pid}/comm").read_bytes() == b"opkin-watchdog\n"):
                    found.append(pid)
        return found

    wait_until(look, "the recorder has a watchdog")
    return found[0]


def stop(recorder):
    os.kill(recorder, signal.SIGSTOP)
    wait_until(lambda: all(state_and_parent(f"{recorder}/task/{tid}")[0] in "TX"
                           for tid in threads_of(recorder)), "the recorder has stopped")


@contextlib.contextmanager
def stopped(recorder):
    stop(recorder)
    try:
        yield
    finally:
        os.kill(recorder, signal.SIGCONT)


def kill_with_watchdog(recorder):
    """The recorder must be stopped, or it would replace the watchdog."""
    for pid in (watchdog_of(recorder), recorder):
        os.kill(pid, signal.SIGKILL)
        wait_until_dead(pid)
    wait_until(lambda: len(threads_of(recorder)) <= 1, "the recorder's threads have ended")


def losses(report):
    """Every count of a sample, a record or a part of a stack that the recorder had no room for."""
    return {reason: count for reason, count in report["accounting"]["reasons"].items()
            if reason.startswith("lost") or "shortened" in reason}
