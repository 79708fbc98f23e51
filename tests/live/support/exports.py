"""Reads opreport's exports, each with the program or the parser that it is meant for."""

import collections
import csv
import io
import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
SPEEDSCOPE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
                  "opkin/node/node_modules/speedscope/dist/release")

FlameBox = collections.namedtuple("FlameBox", "name samples depth width tooltip")


def export(shell, format, *arguments):
    path = shell.home / f"export.{format}"
    shell.run("opreport", f"--format={format}", "-o", path, *arguments)
    return path


def read_with(shell, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return shell.run(shutil.which(program), *arguments)


def pprof(shell, path, *options):
    return read_with(shell, "go", "tool", "pprof", *options, path).stdout


def pprof_costs(shell, path, *options, index="samples"):
    """The total, and each function's own and inclusive cost."""
    text = pprof(shell, path, "-top", "-nodefraction=0", f"-sample_index={index}", *options)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text,
                      re.MULTILINE)
    total = int(re.search(r" of (\d+)\w* total", text)[1])
    return total, {name: (int(own), int(inclusive)) for own, inclusive, name in rows}


def pprof_labels(shell, path, index="samples"):
    """Samples by key and value."""
    labels = collections.defaultdict(dict)
    for line in pprof(shell, path, "-tags", f"-sample_index={index}").splitlines():
        if heading := re.match(r" (\w+): Total", line):
            values = labels[heading[1]]
        elif row := re.match(r" +([\d.]+) *\( *[\d.]+%\): (.*)", line):
            values[row[2]] = float(row[1])
    return labels


def callgrind_costs(shell, path, *options, event="samples"):
    """The total, and each function's cost."""
    result = read_with(shell, "callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no",
                       f"--show={event}", *options, path)
    assert result.stderr == ""
    total = re.search(r"^ *([\d,]+) +PROGRAM TOTALS$", result.stdout, re.MULTILINE)[1]
    costs = collections.Counter()
    table = result.stdout.split("file:function")[1]
    for cost, name in re.findall(r"^ *([\d,]+|\.) +[^:\n]*:(.*?)(?: \[.*\])?$", table, re.MULTILINE):
        costs[name] += 0 if cost == "." else int(cost.replace(",", ""))
    return int(total.replace(",", "")), costs


def speedscope_profiles(path):
    """For each profile by name, its weights by stack. The file must fit the viewer's own schema."""
    jsonschema = pytest.importorskip("jsonschema")
    if not SPEEDSCOPE.exists():
        pytest.skip("needs ./bootstrap node-tools")
    document = json.loads(path.read_text("utf-8"))
    jsonschema.validate(document, json.loads((SPEEDSCOPE / "file-format-schema.json").read_text()))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    profiles = {}
    for profile in document["profiles"]:
        stacks = profiles[profile["name"]] = collections.Counter()
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in stack)] += weight
        assert stacks.total() == profile["endValue"]
    return profiles


def csv_rows(shell, *arguments):
    text = export(shell, "csv", *arguments).read_bytes().decode()
    assert text.count("\n") == text.count("\r\n")
    titles, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert len(set(titles)) == len(titles)
    return [dict(zip(titles, row, strict=True)) for row in rows]


def flame_boxes(path):
    boxes = []
    for group in ElementTree.parse(path).getroot().iter(f"{SVG}g"):
        name, *tooltip = group.find(f"{SVG}title").text.split("\n")
        samples = re.match(r"(\d+) sample", tooltip[0])
        boxes.append(FlameBox(name, samples and int(samples[1]), int(group.get("data-span").split()[2]),
                              float(group.find(f"{SVG}rect").get("width")), tooltip))
    return boxes
