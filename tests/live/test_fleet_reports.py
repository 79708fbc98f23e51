"""Reports on three hosts' recordings in two shards, against those on the sessions themselves."""

import json
import re
import tempfile
import zlib
from pathlib import Path

import pytest

from .support.browser import Page, samples_in
from .support.clickhouse import Fleet, serving
from .support.exports import export, flame_boxes
from .support.fleet import ODD_VALUE, SELECTIONS, RecordedHosts, assert_same_exports, assert_same_json
from .support.shell import Shell
from .support.stacks import folded, through
from .support.tmux import tmux_shell

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("fleet-reports")]


@pytest.fixture(scope="module")
def pushed(bindir, public_folder, workloads, shards):
    hosts = RecordedHosts(Shell(bindir, Path(tempfile.mkdtemp(dir=public_folder))), workloads)
    hosts.fleet = Fleet(shards)
    hosts.push_to_both_shards(hosts.fleet)
    hosts.selector = hosts.fleet.selector
    return hosts


@pytest.mark.sanitized
@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_report_equals_that_of_the_sessions(shell, pushed, selection):
    assert_same_json(shell, pushed.selector, pushed.local, *selection.split())


def test_every_export_equals_that_of_the_sessions(shell, pushed):
    assert_same_exports(shell, pushed.selector, pushed.local)


def test_the_workloads_own_answers(shell, pushed):
    report = shell.report(pushed.selector, "-l", "--group-by=host", "event:cpu-clock", "-i", "hot75,hot25")
    report.assert_shares("symbol", {"hot75": 75, "hot25": 25})
    report.assert_shares("host", {"web-1": 33, "web-2": 66}, within=5)
    assert through(folded(shell, pushed.selector, "host:db-1"), "key", "work") > 100
    waits = {wait["symbol"]: wait for wait in shell.report(pushed.selector, "--waits")["waits"]
             if wait["reason"] != "cpu"}
    assert waits["take_lock"]["wakers"][0]["symbol"] == "release_lock"
    assert waits["never_woken"]["idle"] and not waits["take_lock"]["idle"]


def test_a_span_has_the_same_windows(shell, pushed):
    start = shell.report(pushed.local, "host:web-2")["recordings"][0]["start_time_ns"] / 1e9
    for span in (f"@{start + 1.2:.3f}..@{start + 1.3:.3f}", f"..@{start + 0.1:.3f}", "-1h..",
                 f"@{start - 0.7:.3f}..@{start - 0.6:.3f},@{start + 1.2:.3f}.."):
        for report in ("-l", "--inclusive"):
            assert assert_same_json(shell, pushed.selector, pushed.local, report, f"time:{span}")["span"]
    assert "nothing was recorded in the span" in shell.refusal("opreport", pushed.selector, "time:-9h..-8h")


@pytest.mark.parametrize("labels, hosts", [
    (["label:service=web"], "web-1,web-2"), (["label:service=w*", "label:version=2"], "web-2"),
    (["label:version=1,version=2"], "web-1,web-2"), (["label-exclude:version=1"], "web-2,db-1"),
    ([f"label:version={ODD_VALUE}"], "db-1")])
def test_labels_choose_hosts(shell, pushed, labels, hosts):
    assert folded(shell, pushed.selector, *labels) == folded(shell, pushed.local, f"host:{hosts}")


def test_what_matches_no_host_says_what_there_is(shell, pushed):
    for source in (pushed.selector, pushed.local):
        assert "The hosts are: db-1, web-1, web-2." in shell.refusal("opreport", source, "host:mail")
        assert "'host:mail'" in shell.report(source, "host:mail,web-1").warnings()["unmatched-filter"]
        assert "'host-exclude:db1'" in shell.report(source, "host-exclude:db1").warnings()["unmatched-filter"]
    assert "verson=2" in shell.report(pushed.selector,
                                      "label-exclude:verson=2").warnings()["unmatched-filter"]
    assert "They are: db-1, web-1" in shell.refusal("opreport", "--critical-path", pushed.local)
    assert "service=db, service=web" in shell.refusal("opreport", pushed.selector, "label:service=mail")
    assert "only a fleet has labels" in shell.refusal("opreport", pushed.local, "label:service=web")
    assert "samples matches" in shell.refusal("opreport", pushed.selector, "cgroup:/no-such")
    assert {"service": "db", "version": ODD_VALUE} in [each["labels"]
                                                       for each in shell.report(pushed.selector)[
                                                           "recordings"]]


def difference(shell, *arguments):
    document = json.loads(shell.run("opreport", "--format=json", "--diff", *arguments).stdout)
    return document, {(row.get("host"), row["application"], row["symbol"]): (row["old"], row["new"],
                                                                             row["verdict"])
                      for row in document["rows"]}


def test_a_canary_against_the_rest(shell, pushed):
    document, rows = difference(shell, "label:version=1", "label:version=2", pushed.selector)
    assert rows == difference(shell, "host:web-1", "host:web-2", pushed.local)[1]
    old, new, verdict = rows[None, str(pushed.basic), "hot75"]
    assert verdict == "grew" and new / old == pytest.approx(2, rel=0.15) and document["old"]["scale"] == 1

    for selectors, scale in (([], 0.5), (["comm:subject"], 1), (["*/python*", "*/basic"], 0.5)):
        document, rest = difference(shell, "label-exclude:version=2", "label:version=2", pushed.selector,
                                    *selectors)
        assert rest == difference(shell, "host-exclude:web-2", "host:web-2", pushed.local, *selectors)[1]
        assert document["old"]["scale"] == scale
    own = shell.report(pushed.local, "-l", "-i", "hot75", "event:cpu-clock", "host-exclude:web-2")
    assert rest[None, str(pushed.basic), "hot75"][0] == own["events"][0]["weight"] / 2


def test_a_label_that_would_make_both_sides_the_same_is_refused(shell, pushed):
    assert "label:version= is given both as a side and for both sides" in shell.refusal(
        "opreport", "--diff", "label:version=1", "label:version=2", pushed.selector, "label:version=*")


def test_a_flame_graph_has_a_tower_for_each_program(shell, pushed):
    thread = "a b 12/34"
    assert thread in {stack[0] for stack in folded(shell, pushed.selector, "*/odd_names")}
    names = {box.name for box in flame_boxes(export(shell, "svg", pushed.selector, "*/odd_names"))}
    assert "odd_names" in names and thread not in names


def test_spans_are_compared_host_by_host(shell, pushed):
    start = shell.report(pushed.local, "host:web-2")["recordings"][0]["start_time_ns"] / 1e9
    sides = f"time:..@{start + 0.1:.3f}", f"time:@{start + 1.2:.3f}..", "--group-by=host"
    rows = difference(shell, *sides, pushed.selector)[1]
    assert rows == difference(shell, *sides, pushed.local)[1]
    assert rows["web-1", str(pushed.basic), "hot75"][1] == 0 < rows["web-2", str(pushed.basic), "hot75"][0]
    assert re.search(r"verdict +host +image", shell.run("opreport", "--diff", *sides, pushed.selector).stdout)


def test_the_page(shell, pushed, browser):
    page = Page(browser, export(shell, "html", pushed.selector, "--group-by=host"))
    samples = shell.report(pushed.local, "event:cpu-clock")["samples"]
    assert samples_in(page.text("#totals")) == samples
    own = {name: own for own, _, name, _ in page.rows("function-list")}
    assert int(own["hot75"].split()[0].replace(",", "")) == sum(
        count for stack, count in folded(shell, pushed.local).items() if stack[-1] == "hot75")
    page.pointing_at("#activity-bars", 0.05, 10).click().perform()
    assert 0 < samples_in(page.text("#totals")) < samples
    page.click_row("function-list", "hot75")
    assert "Sources are not sent to a fleet" in page.text("#source")


def test_the_terminal_view(shell, pushed):
    with tmux_shell(shell.bindir, shell.home) as tmux:
        tmux.start("opreport", "--tui", pushed.selector, "label:service=web")
        tmux.wait_for("web-1, web-2", "hot75")
        for key, shown in (("c", "outer"), ("w", "take_nap"), ("g", r"(?s)(?=.*main).*\bbasic\b"),
                           ("t", "needs a local session"), ("f", "hot25"), ("s", "needs a local")):
            tmux.press(key)
            tmux.wait_for(shown)
        tmux.press("q")
        tmux.wait_for("status=0")


@pytest.mark.parametrize("command", [
    "opreport --tree", "opreport --critical-path", "opreport --format=trace", "opreport -d",
    "opreport tgid:1",
    "opreport subtree:make", "opreport cpu:0", "opreport --group-by=thread", "opreport --latency",
    "opannotate --source", "opannotate --assembly", "opgprof basic", "oparchive -o archive"])
def test_what_needs_a_local_session_says_so(shell, pushed, command):
    assert "needs a local session" in shell.refusal(*command.split(), pushed.selector)


def test_only_names_travel_and_only_sums_come_back(shell, pushed, shards):
    fleet, requests = Fleet(shards[:1]), []

    def watch(request):
        requests.append((request, request.forward(shards[0].port)))
        return requests[-1][1]

    with serving(watch) as origin:
        fleet.targets = [f"{origin}/{fleet.database}", "--no-cluster"]
        pushed.push(fleet)
        sent = b"".join(zlib.decompress(request.body) for request, _ in requests if request.body)
        inserts = len(requests)
        report = shell.report(f"fleet:{fleet.targets[0]}", "-l", "host:web-*,db-1", "label:service=*",
                              "cgroup:*")
    assert b"hot75" in sent and b"basic.c" in sent and ODD_VALUE.encode() in sent
    assert "secret-argument" in shell.run("opreport", "--tree", pushed.local).stdout
    for private in (b"secret-argument", b"\x7fELF", b"The loop of hot75", b"The hot line"):
        assert private not in sent
    assert not [request.statement for request, _ in requests
                if re.search("web-|db-1|DROP T|hot75", request.statement)]
    (sums,) = [reply[1] for request, reply in requests[inserts:]
               if "sum(functions.count)" in request.statement]
    assert len(sums) / 24 < 2 * len(report.rows) < report["samples"] / 10


def test_the_manuals_own_sql(shell, pushed):
    manual = (Path(__file__).parents[2] / "doc/fleet.md").read_text()
    (statement,) = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    expected = shell.report(pushed.local, "-l", "event:cpu-clock").samples_by("symbol")
    rows = dict(pushed.fleet.sql(statement))
    assert len(rows) == 10 and "hot75" in rows and rows.items() <= expected.items()
