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
