"""Reads the task tree, as JSON and as text."""

import collections
import os
import re

from .report import shares_of


def tasks_of(report):
    """Without the thread that TSan starts in operf's child, which lives until the command's exec."""
    return [task for task in report["tasks"]
            if not ("TSAN_OPTIONS" in os.environ and task["comm"] == "operf" and task["tid"] != task["pid"])]


class Family:
    """The tasks that ran a program. They are found by their samples, as a name or a pid could be anyone's."""

    def __init__(self, recording, program):
        self.report = recording.report("--tree", "-l", "--group-by=thread", program)
        self.tasks = {task["id"]: task for task in self.report["tasks"]}

    def task_that_ran(self, symbol):
        (task_id,) = {row["task"] for row in self.report.rows if row["symbol"] == symbol}
        return self.tasks[task_id]

    def creator_of(self, task):
        return self.tasks[task["creator"]]

    def shares_among(self, *symbols):
        return shares_of([row for row in self.report.rows if row["symbol"] in symbols], "symbol")


TreeLine = collections.namedtuple("TreeLine", "total total_percent own own_percent made_by status depth name")

TREE_LINE = re.compile(r" *(\d+) +([\d.e-]+) +(\d+) +([\d.e-]+) +(?:(fork|vfork|clone|existing|unknown) +)?"
                       r"(exit \d+|signal \d+|exited|running|detached)? +(?:[\d.]+|-) +(?:[\d.]+|-)(.*)")


def tree_lines(run, *arguments):
    """The lines of `opreport --tree`. `depth` is the column where the name starts."""
    lines = []
    for text in run("opreport", "--tree", "--no-header", *arguments).stdout.splitlines():
        match = TREE_LINE.fullmatch(text)
        assert match, text
        total, total_percent, own, own_percent, made_by, status, rest = match.groups()
        name = re.sub(r"^([ |]*[|`]- | *)", "", rest)
        lines.append(TreeLine(int(total), float(total_percent), int(own), float(own_percent), made_by, status,
                              len(text) - len(name), name))
    return lines


def line_with(lines, text):
    (line,) = [line for line in lines if text in line.name]
    return line
