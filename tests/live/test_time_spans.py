"""time:FROM..TO, and sessions as compaction leaves them."""

import gzip
import json
import re
import time

import pytest

from .support.browser import Page
from .support.stored import CLONE, EXISTING, SECOND, StoredRecording, at

UTC = {"TZ": "UTC0"}
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


def minutes(folder, start, count, **settings):
    """Minute N has N + 1 samples in the image mN, and loses N."""
    recording = StoredRecording(folder, at(start), **settings)
    for minute in range(count):
        recording.window(60, {f"m{minute}": minute + 1}, lost=minute)
    return recording


def chosen(shell, *words, env=UTC):
    return sorted(int(image[1:]) for image in shell.report(*words, env=env).values("image"))


@pytest.mark.sanitized
def test_times_as_people_type_them(shell, current):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    epoch = at("2020-06-15 03:12:00") // SECOND
    everything = list(range(6))
    for span, expected in {
        "03:12": [2], "3:12": [2], "03:12:30": [2], "3:12 AM": [2], "3am": everything, "'03:12'": [2],
        " 03:12 .. 03:14\r": [2, 3], "03:12:59.5..03:13:00.001": [2, 3], "03:12..03:12": [2],
        "03:14..": [4, 5], "..03:12": [0, 1], "00:00..": everything, "..24:00": everything, "..": everything,
        "2020-06-15T03:12": [2], "2020-06-15 03:12..03:14": [2, 3], "03:12..2020-06-15t03:14": [2, 3],
        "2020/6/15": everything, "2020-06-14..2020-06-15": everything, "2020-06-15T03:15..now": [5],
        "2020-06-15T03:12Z": [2], "2020-06-15T08:42+05:30": [2], "22:12-0500": [2], "04:12 UTC+1": [2],
        "2020-06-15T03:12:30,123456789+00:00": [2], "03:10,03:15": [0, 5], "23:00..03:11": [0],
        "2020-06-14T22:12-05:00": [2], "22:12-05:00..22:14-05:00": [2, 3],
        "03:11..+2m": [1, 2], f"@{epoch * SECOND}..": [2, 3, 4, 5],
        f"@{epoch}": [2], f"@{epoch}.5..@{epoch + 61}": [2, 3], f"{epoch}": [2],
    }.items():
        assert chosen(shell, f"time:{span}") == expected, span
    assert chosen(shell, "time:2020-06-15", "03:12..2020-06-15", "03:14") == [2, 3]
    assert chosen(shell, "time:03:11", "time:03:13") == [1, 3]
    assert chosen(shell, "time:05:12", env=BERLIN) == [2]


@pytest.mark.sanitized
def test_what_is_no_span_is_refused(shell, current):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    for span in ("3", "25:00", "03:60", "03:1", "13pm", "2020-02-30", "2020-06-15T", "noon", "-", "-10x..",
                 "03:12...03:13", "03:12+25", "@", "@" + "9" * 30, "1..2..3", "03:12,",
                 "03:10-03:15", "19:00-19:30", "03:10:30-03:15", "2020-06-15T03:10-03:15"):
        assert "is not a time" in shell.refusal("opreport", f"time:{span}"), span
    for span in ("03:00-03:30", "9:00 -10:00", "2020-06-15 03:00-04:00", "today 03:00-04:00"):
        assert "may be a span" in shell.refusal("opreport", f"time:{span}"), span
    for span in ("03:14..03:12", "-1h..-2h", "2020-06-16..2020-06-15"):
        assert "ends before it begins" in shell.refusal("opreport", f"time:{span}"), span
    assert "has no start" in shell.refusal("opreport", "time:..+5m")
    assert "needs a value" in shell.refusal("opreport", "time:")


@pytest.mark.parametrize("span", ["03:16", "04:00..", "..03:10", "-10m..", "2020-06-14",
                                  "9999-01-01..", "..@5"])
def test_an_empty_span_says_what_there_is(shell, current, span):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    errors = shell.through("/usr/bin/env", "TZ=UTC0").refusal("opreport", f"time:{span}")
    assert "nothing was recorded" in errors
    assert "2020-06-15 03:10:00.000 +00:00 to 2020-06-15 03:16:00.000 +00:00" in errors


def test_relative_times_count_back_from_now(shell, current):
    recording = StoredRecording(current, time.time_ns() - 4 * 3600 * SECOND)
    for hour in range(4):
        recording.window(3600, {f"m{hour}": 1})
    recording.finish()
    for span, expected in {"-30m..": [3], "-30m": [3], "-2h30m..-1.5h": [1, 2], "..-210 min": [0],
                           "now-90m..now": [2, 3], "90 minutes ago..": [2, 3],
                           "yesterday..today": [0, 1, 2, 3]}.items():
        assert chosen(shell, f"time:{span}") == expected, span


def test_the_accounts_are_those_of_the_span_that_was_used(shell, current):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    report = shell.report("time:03:12:30..03:13:30", env=UTC)
    assert report["span"] == {"from": "2020-06-15 03:12:00.000 +00:00",
                              "to": "2020-06-15 03:14:00.000 +00:00",
                              "from_ns": at("2020-06-15 03:12:00"), "to_ns": at("2020-06-15 03:14:00"),
                              "windows": 2, "recorded_ns": 120 * SECOND}
    assert (report["samples"], report["lost"], report["cpu_ns"]) == (7, 5, 12 * 10**6)
    assert (report["accounting"]["taken"], report["accounting"]["explained_ns"]) == (12, 7 * 10**6)
    assert chosen(shell, "time:{from}..{to}".format(**report["span"])) == [2, 3]
    assert "span" not in shell.report().document


@pytest.mark.sanitized
def test_every_format_tells_the_span(shell, current):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    span = "2020-06-15 03:12:00.000 +00:00 to 2020-06-15 03:13:00.000 +00:00"
    for option in ("-l", "--tree", "--stats", "--call-tree", "--format=html", "--format=svg",
                   "--format=callgrind"):
        assert span in shell.run("opreport", option, "time:03:12:30", env=UTC).stdout, option
    for option in ("-n", "-X", "--format=csv"):
        result = shell.run("opreport", option, "time:03:12:30", env=UTC)
        assert span in result.stderr and set(re.findall(r"\bm\d\b", result.stdout)) == {"m2"}, option
    # These name no image.
    result = shell.run("opreport", "--format=folded", "time:03:12:30", env=UTC)
    assert span in result.stderr and [line.split()[-1] for line in result.stdout.splitlines()] == ["3"]
    result = shell.run("opreport", "--format=speedscope", "time:03:12:30", env=UTC)
    assert span in result.stderr and len(json.loads(result.stdout)["profiles"][0]["samples"]) == 1
    shell.run("opreport", "--format=pprof", "-o", "out", "time:03:12:30", env=UTC)
    assert span.encode() in gzip.decompress((shell.home / "out").read_bytes())


def test_two_spans_are_compared(shell, current):
    minutes(current, "2020-06-15 03:10:00", 6).finish()
    output = shell.run("opreport", "--format=json", "--diff", "time:03:11", "time:03:14", env=UTC).stdout
    result = json.loads(output)
    assert [(result[side]["samples"], result[side]["span"]["from"][11:16]) for side in ("old", "new")] == [
        (2, "03:11"), (5, "03:14")]
    for words in (["--diff", "time:03:11", "time:03:14", "session:current"],
                  ["{", "time:03:11", "}", "{", "time:03:14", "}"]):
        text = shell.run("opreport", *words, env=UTC).stdout
        assert "Old time span: 2020-06-15 03:11" in text and "ime span: 2020-06-15 03:14" in text


def test_a_clock_time_is_the_latest_that_was_recorded(shell, current):
    minutes(current, "2020-06-13 23:58:00", 4).finish()
    minutes(current, "2020-06-15 00:00:00", 1, number=2, host="db2", boot="boot-2")
    report = shell.report("time:23:59..00:01", env=UTC)
    assert (report["span"]["from"][:16], report["samples"]) == ("2020-06-15 00:00", 1)
    assert [recording["host"] for recording in report["recordings"]] == ["db2"]
    assert chosen(shell, "time:2020-06-13 23:59..00:01") == [1, 2]
    report = shell.report("time:23:58..00:00", env=UTC)
    assert report.values("image") == {"m0", "m1"} and "cut-short" not in report.warnings()
    minutes(current.with_name("other"), "2020-06-13 23:59:00", 1).finish()
    assert shell.report("session:current,other", "time:23:59", env=UTC)["samples"] == 2 + 1
    assert shell.report("session:current,other", "time:00:01", env=UTC)["samples"] == 4


def test_when_the_clocks_change(shell, current):
    recording = StoredRecording(current, at("2020-10-24 23:00:00"))
    for hour in range(4):  # In Berlin: 01:00, 02:00, 02:00 again, 03:00.
        recording.window(3600, {f"m{hour}": 1})
    recording.finish()
    for span, expected in {"02:30": [2], "02:30+02:00": [1], "01:30..03:30": [0, 1, 2, 3],
                           "01:30..02:30": [0, 1]}.items():
        assert chosen(shell, f"time:{span}", env=BERLIN) == expected, span
    minutes(current.with_name("spring"), "2020-03-29 00:59:00", 2).finish()  # 01:59, then 03:00.
    assert chosen(shell, "session:spring", "time:02:30..03:01", env=BERLIN) == [1]
    assert chosen(shell, "session:spring", "time:01:59..02:30", env=BERLIN) == [0]
    assert "does not exist" in shell.run("opreport", "time:2020-03-29T02:30", env=BERLIN, status=1).stderr


def test_each_window_keeps_the_time_of_a_stepped_clock(shell, current):
    recording = minutes(current, "2020-06-15 03:10:00", 2)
    recording.window(60, {"m2": 1}, wall=at("2020-06-15 09:00:00"))
    recording.window(60, {"m3": 1}, wall=at("2020-06-15 03:10:00"))
    recording.finish()
    assert chosen(shell, "time:09:00") == [2]
    assert chosen(shell, "time:03:10") == [0, 3]
    assert "nothing was recorded" in shell.run("opreport", "time:03:12", env=UTC, status=1).stderr


def test_fine_blocks_go_with_their_window_and_rows_without_one_stay(shell, current):
    recording = StoredRecording(current, at("2020-06-15 03:10:00"))
    recording.rows("m9", 4, start=50, length=0.01)
    recording.window(60, {"m0": 1}, other_samples=4)
    recording.rows("m1", 2)
    assert chosen(shell, "time:03:10:05") == [0, 9]
    assert chosen(shell, "time:03:10:59..") == [0, 1, 9]
    report = shell.report("time:03:11..", env=UTC)
    assert (report["samples"], report["span"]["to"][11:19]) == (2, "03:11:01")
    assert report.warnings().keys() == {"cut-short"}
    assert "nothing was recorded" in shell.run("opreport", "time:03:12..", env=UTC, status=1).stderr


@pytest.mark.sanitized
def test_the_tree_has_the_tasks_that_lived_then_and_their_ancestors(shell, current):
    first = StoredRecording(current, at("2020-06-15 02:00:00"))
    first.task("server", 11, first.task("launcher", 10, end=1), born=SECOND)
    first.finish()
    recording = StoredRecording(current, at("2020-06-15 03:10:00"), number=2)
    server = recording.task("server", 11, kind=EXISTING, born=SECOND)
    recording.task("early", 12, server, start=1, end=50)
    worker = recording.task("worker", 14, recording.task("parent", 13, server, start=2, end=3), start=2)
    recording.task("brief", 15, server, start=70, end=71)
    recording.task("late", 16, server, start=130)
    recording.rename(worker, 140, "renamed")
    for _ in range(3):
        recording.window(60, {"code": 5}, worker)
    recording.finish()
    report = shell.report("--tree", "time:03:11", env=UTC)
    assert [(task["comm"], task["subtree_samples"]) for task in report["tasks"]] == [
        ("launcher", 5), ("server", 5), ("parent", 5), ("worker", 5), ("brief", 0)]
    assert len(report["recordings"]) == 1
    text = shell.run("opreport", "--tree", "time:03:11", env=UTC).stdout
    assert "brief" in text and "early" not in text and "late" not in text
    assert len(shell.report("--tree")["tasks"]) == 7


@pytest.mark.sanitized
def test_an_archive_of_a_span_has_its_rows_and_accounts(shell, current):
    minutes(current, "2020-06-14 01:00:00", 1)
    minutes(current, "2020-06-15 03:10:00", 6, number=2).finish()
    assert "03:14:00" in shell.run("oparchive", "-o", "copy", "time:03:12..03:14", env=UTC).stderr
    report = shell.report("archive:copy")
    assert (report["samples"], report["lost"], report["cpu_ns"]) == (7, 5, 12 * 10**6)
    assert report.warnings().keys() == {"left-out", "lost-samples"}
    shell.run("oparchive", "-o", "part", "time:03:12..03:14", "m3", env=UTC)
    report = shell.report("archive:part", "time:03:13", env=UTC)
    assert (report["samples"], report.warnings().keys()) == (4, {"left-out", "lost-samples"})
    assert "nothing was recorded" in shell.refusal("oparchive", "-o", "none", "time:2020-06-14T12:00Z")
    assert not list((shell.home / "none").glob("**/manifest"))


def test_a_real_recording_is_the_sum_of_its_spans(recorder, basic, unit):
    recorder.run("operf", basic, 2 * unit)
    whole = recorder.report("time:-1h..")
    assert whole["samples"] == recorder.report()["samples"]
    first = recorder.report(f"time:..@{whole['span']['from_ns'] + 1}")
    assert 0 < first["samples"] < whole["samples"]
    rest = f"time:@{first['span']['to_ns'] + 10**7}.."
    assert first["samples"] + recorder.report(rest)["samples"] == whole["samples"]
    assert "Time span: " in recorder.run("opannotate", "--assembly", rest, basic).stdout
    assert "time span" in recorder.run("opgprof", rest, basic).stderr


def test_what_was_pruned_is_told_unless_the_span_is_later(shell, current):
    emptied = StoredRecording(current, at("2020-06-14 01:00:00"))
    emptied.task("ancestor", 5)
    emptied.pruned(1234, at("2020-06-15 03:10:00"))
    emptied.finish()
    minutes(current, "2020-06-15 03:10:00", 1, number=2).finish()
    shell.run("oparchive", "-o", "copy")
    for words in ([], ["time:03:00.."], ["archive:copy"]):
        report = shell.report(*words, env=UTC)
        assert report.warnings()["pruned"].startswith("1234 samples from before 2020-06-15 03:10:00")
        assert (report["lost"], report["accounting"]["pruned"], report["accounting"]["taken"]) == (0, 1234, 1)
    assert shell.report("time:03:10..", env=UTC).warnings() == {}
    assert "Samples pruned 1234" in " ".join(shell.run("opreport", "--stats").stdout.split())
    assert "were dropped" in shell.refusal("opreport", "time:2020-06-13")


@pytest.fixture
def with_folded_tasks(current):
    recording = StoredRecording(current, at("2020-06-15 03:00:00"))
    recording.pruned(9, at("2020-06-15 03:00:00"))
    make = recording.task("make", 40)
    recording.window(3600, {"code": 30}, recording.task("cc", creator=make, end=9, folded=12))
    pool = recording.task("pool", creator=make, end=9, folded=3, kind=CLONE, process=make)
    recording.window(60, {"code": 7}, pool)
    recording.window(1, {"code": 1}, make)
    recording.finish()


@pytest.mark.sanitized
def test_folded_tasks_have_a_count_and_no_number(shell, with_folded_tasks):
    def numbers(items):
        return [(item["comm"], item["pid"], item["tid"], item["folded"]) for item in items]

    expected = [("cc", None, None, 12), ("pool", 40, None, 3), ("make", 40, 40, 0)]
    assert numbers(shell.report("--group-by=thread").rows) == expected
    assert sorted(numbers(shell.report("--tree")["tasks"])) == sorted(expected)
    assert "cc x 12 (folded)" in shell.run("opreport", "--tree").stdout
    for words in (["--group-by=process"], ["--separate=thread"], ["--format=csv", "--tree"],
                  ["-X", "--group-by=thread"], ["--format=folded", "--group-by=thread"]):
        assert "x12" in shell.run("opreport", *words).stdout, words
    report = shell.report("tgid:40")
    assert report["samples"] == 8 and report.warnings()["folded"].startswith("12 tasks")
    assert shell.report("tid:40").warnings()["folded"].startswith("15 tasks")
    assert shell.report("comm:cc")["samples"] == 30
    for word in ("tgid:0", "tid:0", "subtree:0"):
        assert "none of" in shell.refusal("opreport", word)


def test_the_page_of_a_compacted_session(shell, with_folded_tasks, browser):
    shell.run("opreport", "--format=html", "-o", "page.html")
    page = Page(browser, shell.home / "page.html")
    assert "× 12 (folded)" in page.text("#family-list")
    assert page.text("#activity-start").startswith("2020-06-1")
