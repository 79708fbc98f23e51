"""Reads `opreport --format=folded`."""

import collections
import re

import pytest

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


def only(stacks, pattern):
    """Keeps the frames that match it whole, as its first group if it has one."""
    kept = collections.Counter()
    for stack, count in stacks.items():
        matches = (re.fullmatch(pattern, name) for name in stack[1:])
        kept[tuple(match[1] or match[0] if match.groups() else match[0]
                   for match in matches if match)] += count
    return kept


def samples_under(shell, image):
    """Those with a frame in that image, at most."""
    rows = shell.report("--inclusive")["inclusive"]
    return sum(row["total_samples"] for row in rows if row["image"] == image)


def assert_all_start(stacks, *chains):
    """Every stack is one of the chains, or a start of one."""
    wrong = {stack: count for stack, count in stacks.items()
             if not any(chain[:len(stack)] == stack for chain in chains)}
    assert not wrong


def assert_answers_of_mixed_py(stacks, least=600, callers=()):
    """Of the samples under the script's `outer`, none has a wrong frame."""
    # Python's start-up calls sorted() too.
    own = only({stack: count for stack, count in stacks.items() if "addsitedir" not in stack},
               r"<module>|outer|light|heavy|key|work|.*(sorted).*|\[truncated\]")
    light = (*callers, "<module>", "outer", "light", "work")
    heavy = (*callers, "<module>", "outer", "heavy", "sorted", "key", "work")
    begun = collections.Counter({stack: count for stack, count in own.items() if {*stack} & {*heavy[-5:]}})
    named = whole(begun) - collections.Counter({("sorted",): begun["sorted",]})
    assert_all_start(named, light, heavy)
    right = begun[light] + begun[heavy]
    assert named.total() >= 0.99 * begun.total() and right > least, own
    assert begun[light] / right == pytest.approx(0.25, abs=2 / right ** 0.5)
