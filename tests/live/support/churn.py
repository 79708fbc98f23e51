"""Drives workloads/churn.c."""

import contextlib

from .shell import finish


def with_own_tmp(shell):
    """A shell whose commands have an empty /tmp, for perf maps. They must not need the real one by name."""
    return shell.through("unshare", "--mount", "sh", "-c",
                         'exec 8<"$1" 9<"$2"; mount -t tmpfs none /tmp && exec /proc/self/fd/8', "sh")


@contextlib.contextmanager
def churning(shell, workloads):
    """Gives a function that has an order carried out, and returns when it has been."""
    library = workloads.build("libbusy.c", "-shared", "-fPIC", "-nostartfiles", "-DSPINS=20000", "-g0")
    with with_own_tmp(shell).start(workloads.build("churn.c"), library) as process:
        def order(what, count, path="/proc/self/fd/9"):
            print(what, count, path, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n", process.stderr.read()

        yield order
        finish(process)
