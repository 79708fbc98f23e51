"""Real programs, as opkin and the language's own profiler see them in the same run."""

import collections
import re
import subprocess
import zipfile

import pytest

from live.conftest import bindir, recorder, shell  # noqa: F401
from live.support.conda import install
from live.support.stacks import folded, whole

pytestmark = [pytest.mark.root, pytest.mark.alone]


def shares(stacks):
    """Percentages by function: as the innermost, and anywhere."""
    own, total = collections.Counter(), collections.Counter()
    for stack, count in stacks.items():
        own[stack[-1]] += 100 * count / stacks.total()
        total.update(dict.fromkeys(stack, 100 * count / stacks.total()))
    return own, total


def assert_top_functions_agree(ours, theirs, within):
    assert min(ours.total(), theirs.total()) > 1500
    for mine, other, points in zip(shares(ours), shares(theirs), within):
        top = sorted({name for side in (mine, other) for name, _ in side.most_common(15)},
                     key=lambda name: -mine[name])
        print(*(f"{mine[name]:5.1f} {other[name]:5.1f} {name}" for name in top), "", sep="\n")
        assert points is None or not [name for name in top if abs(mine[name] - other[name]) > points]


def named_stacks(user, selector, is_kept, rename):
    """Only the frames whose image is kept. Stacks that have none are left out."""
    kept = {row["symbol"] for row in user.report("--inclusive", selector)["inclusive"]
            if is_kept(row["image"])}
    stacks = collections.Counter()
    for stack, count in whole(folded(user, selector)).items():
        stacks[tuple(rename(name) for name in stack[1:] if name in kept), stack[-1] in kept] += count
    return {key: count for key, count in stacks.items() if key[0]}


def test_docutils_and_py_spy(recorder):  # noqa: F811
    prefix = install("python=3.13", "docutils", "py-spy")
    text = "".join(f"Title {number}\n===========\n\n* *One* item, with ``code``.\n* Another_.\n\n"
                   "===== =====\na     b\n===== =====\n\n" for number in range(5000))
    (recorder.home / "text.rst").write_text(text + ".. _Another: #top\n")
    # py-spy sometimes fails to wait for its command, after it has written its profile.
    recorder.run("operf", "-g", "sh", "-c", '"$@" || test -s spied', "sh",
                 prefix / "bin/py-spy", "record", "--rate=300", "--format=raw", "--nolineno",
                 "--output=spied", "--", prefix / "bin/python", "-m", "docutils", "text.rst", "text.html")
    theirs = collections.Counter()
    for line in (recorder.home / "spied").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        if stack:
            theirs[tuple(frame.split(" (")[0] for frame in stack.split(";"))] += int(count)
    ours = collections.Counter()
    # py-spy has neither native frames nor the names of classes.
    for (stack, _), count in named_stacks(recorder, "comm:python", lambda image: image.endswith((".py", ">")),
                                          lambda name: name.rsplit(".", 1)[-1]).items():
        ours[stack] += count
    assert_top_functions_agree(ours, theirs, within=(3, 4))


@pytest.mark.parametrize("is_exact", [True, False], ids=["DebugNonSafepoints", "no-flags"])
def test_javac_and_flight_recorder(recorder, is_exact):  # noqa: F811
    jdk = install("openjdk=21") / "lib/jvm"
    with zipfile.ZipFile(jdk / "lib/src.zip") as sources:
        names = [name for name in sources.namelist() if name.startswith("java.base/java/")]
        sources.extractall(recorder.home, names)
    (recorder.home / "files").write_text("\n".join(names))
    flags = ["-XX:StartFlightRecording=filename=run.jfr,jdk.ExecutionSample#period=3ms",
             "-XX:FlightRecorderOptions=stackdepth=2048", "-XX:+UnlockDiagnosticVMOptions",
             f"-XX:{'+' if is_exact else '-'}DebugNonSafepoints"]
    recorder.run("operf", "-g", "--stack-size=64000", jdk / "bin/javac", *(f"-J{flag}" for flag in flags),
                 "-nowarn", "-proc:none", "--patch-module", "java.base=java.base", "-d", "classes", "@files")
    printed = subprocess.check_output([jdk / "bin/jfr", "print", "--stack-depth", "2048", "--events",
                                       "jdk.ExecutionSample", recorder.home / "run.jfr"], text=True)
    theirs = collections.Counter(
        tuple(reversed(re.findall(r"^    (\S+?)\(.*line:", event, re.M)))
        for event in printed.split("jdk.ExecutionSample") if 'sampledThread = "main"' in event)
    # Flight Recorder takes no sample in the JVM's own code or its stubs.
    ours = collections.Counter({
        stack: count for (stack, ends_in_java), count in named_stacks(
            recorder, "comm:javac", lambda image: image.endswith(".java"), str).items() if ends_in_java})
    # Without the flag, it gives all code to the next safepoint's method, and we give some to its callers.
    assert_top_functions_agree(ours, theirs, within=(2 if is_exact else None, 5))
