"""Reads `opreport --format=folded`."""

import collections

TRUNCATED = "[truncated]"


def parse_folded(output):
    """Samples by stack: the thread's name, and then the frames from the root."""
    lines = [line.rsplit(" ", 1) for line in output.splitlines()]
    stacks = collections.Counter({tuple(stack.split(";")): int(count) for stack, count in lines})
    assert len(stacks) == len(lines)
    return stacks


def folded(shell, *arguments):
    return parse_folded(shell.run("opreport", "--format=folded", *arguments).stdout)


def through(stacks, *calls):
    """The samples whose stack has these frames in a row."""
    return sum(count for stack, count in stacks.items()
               if any(stack[start:start + len(calls)] == calls for start in range(len(stack))))


def whole(stacks):
    return collections.Counter({stack: count for stack, count in stacks.items() if TRUNCATED not in stack})


def record_stacks(shell, *command):
    shell.run("operf", "-g", *command)
    return folded(shell)


def reasons(shell):
    return shell.report()["accounting"]["reasons"]


def assert_always_through(stacks, *calls, least=100):
    """Every sample in the last of them has the others as callers, and is whole."""
    assert through(whole(stacks), *calls) == through(stacks, calls[-1]) >= least, stacks


def assert_nearly_all_whole(stacks, share=0.97):
    """A task that is exiting has no user stack left, and how long that takes depends on the machine."""
    living = collections.Counter({stack: count for stack, count in stacks.items() if "do_exit" not in stack})
    assert whole(living).total() >= share * living.total(), living - whole(living)


def assert_one_to_three(stacks, small, large):
    """Each is a chain of calls that ends in the same function. No whole stack reaches that some other way."""
    counts = [through(whole(stacks), *calls) for calls in (small, large)]
    assert sum(counts) == through(whole(stacks), small[-1]) >= 0.97 * through(stacks, small[-1]), stacks
    assert sum(counts) > 600 and 0.19 < counts[0] / sum(counts) < 0.31, counts
