"""The HTML report, in a real browser. Its numbers are held against those of the other reports."""

import collections
import re
import shutil

import pytest

from .support.browser import Page, samples_in
from .support.oprofile import Demo
from .support.stacks import folded, through


@pytest.fixture
def open_page(recorder, browser):
    def open_page(*arguments):
        recorder.run("opreport", "--format=html", "-o", "page.html", *arguments)
        return Page(browser, recorder.home / "page.html")
    return open_page


def number(cell):
    return int(cell.split()[0].replace(",", "")) if cell else 0


def functions_shown(page):
    """Self and total samples by name, in the table's order."""
    return {name: (number(own), number(total)) for own, total, name, _ in page.rows("function-list")}


def functions_reported(shell, *arguments):
    rows = shell.report("--inclusive", "--merge=lib", *arguments)["inclusive"]
    return {row["symbol"]: (row["self_samples"], row["total_samples"]) for row in rows}


def assert_same_costs(shown, reported, *names):
    assert {name: shown[name] for name in names} == {name: reported[name] for name in names}


def at_frame(page, depth, across):
    return page.pointing_at("#flame-boxes", across, 20 * depth + 10)


@pytest.mark.sanitized
def test_a_process_a_zoom_a_search_and_source(recorder, workloads, basic, unit, open_page):
    other = workloads.build("recursion.c")
    recorder.run("operf", "-g", "sh", "-c", f"{basic} {unit}; {other} {unit} 5; true")
    everything = recorder.report("--tree")
    page = open_page()
    assert samples_in(page.text("#totals")) == everything["samples"]
    assert list(functions_shown(page))[0] == "hot75"
    assert not page.one("#source").is_displayed()

    pid = everything.task(comm="basic")["pid"]
    page.click_row("family-list", f"basic {pid}")
    total = recorder.report(f"tgid:{pid}")["samples"]
    assert samples_in(page.text("#totals")) == total < everything["samples"]
    assert "leaf" not in functions_shown(page)
    assert_same_costs(functions_shown(page), functions_reported(recorder, f"tgid:{pid}"), "hot75", "hot25")

    stacks = folded(recorder, f"tgid:{pid}")
    depth = next(stack.index("hot75") for stack in stacks if stack[-2:] == ("outer", "hot75")) + 1
    at_frame(page, depth, 0.85).perform()
    assert page.text("#tip .name") == "hot25"
    at_frame(page, depth, 0.85).click().perform()
    assert samples_in(page.text("#flame-status")) == through(stacks, "outer", "hot25")
    at_frame(page, depth, 0.05).perform()
    assert page.text("#tip .name") == "hot25"
    page.click("#reset-zoom")
    at_frame(page, depth, 0.05).perform()
    assert page.text("#tip .name") == "hot75"

    page.one("#search").send_keys("HOT")
    assert list(functions_shown(page))[:2] == ["hot75", "hot25"]
    page.one("#search").send_keys("7")
    assert list(functions_shown(page)) == ["hot75"]
    assert samples_in(page.text("#matches")) == through(stacks, "hot75")

    page.click_row("function-list", "hot75")
    assert page.text("#source-title") == "hot75"
    line = workloads.line_of("basic.c", "The loop of hot75")
    expected = sum(row["samples"] for row in recorder.report("-l", "-d", "-g", basic).rows
                   if (row["symbol"], row["line"]) == ("hot75", line))
    ((own, _, shown_line, _),) = [row for row in page.rows("source-list") if "The loop of hot75" in row[-1]]
    assert (number(own), int(shown_line)) == (expected, line)
    assert expected > 0.6 * total

    page.one("#filters button").click()
    assert samples_in(page.text("#totals")) == everything["samples"]


def test_all_of_it_by_keyboard(recorder, workloads, unit, open_page):
    recorder.run("operf", "-g", workloads.build("recursion.c"), unit, 5)
    stacks = folded(recorder)
    page = open_page()
    page.press(*["DOWN"] * (next(stack for stack in stacks if "leaf" in stack).index("descend") + 1), "ENTER")
    assert page.text("#flame-status .name") == page.text("#source-title") == "descend"
    # Recursion counts once.
    assert samples_in(page.text("#flame-status")) == through(stacks, "descend")
    assert functions_shown(page)["descend"][1] == through(stacks, "descend")

    page.press("b", "DOWN", "DOWN")
    assert page.text("#flame-status .name") == "descend"
    in_leaf = sum(count for stack, count in stacks.items() if stack[-2:] == ("descend", "leaf"))
    assert samples_in(page.text("#flame-status")) == in_leaf
    page.press("m", *["DOWN"] * 5)
    assert page.text("#flame-status .name") == "main"
    assert samples_in(page.text("#flame-status")) == through(stacks, "main", "descend")

    page.press("/", "/^(leaf|main)$/", "ENTER", "DOWN", "ENTER")
    assert list(functions_shown(page)) == ["leaf", "main"]
    assert page.text("#source-title") == "main"
    page.press("ESCAPE")
    assert not page.one("#source").is_displayed()

    page.press("a")
    assert page.text("#accounts").split() == recorder.run("opreport", "--stats", "-n").stdout.split()
    page.press("ESCAPE")
    light = page.one("body").value_of_css_property("background-color")
    page.press("t")
    assert page.one("body").value_of_css_property("background-color") != light

    page.one("#family-list").send_keys("")
    page.press("DOWN", "ENTER")
    assert page.text("#filters").startswith("recursion ")


@pytest.mark.root
def test_the_family_tells_kinds_apart_and_filters_by_subtree(recorder, workloads, unit, open_page):
    spawn, chain = workloads.build("spawn_kinds.c"), workloads.build("thread_chain.c")
    recorder.run("operf", "sh", "-c", f"{spawn} {unit / 2}; {chain} {unit / 2}; true")
    tree = recorder.report("--tree")
    page = open_page()
    rows = {int(name.split()[-1]): (name, total) for name, _, total in page.rows("family-list")[1:]}
    busy = [task for task in tree["tasks"]
            if task["subtree_samples"] > 0.05 * tree["samples"] and task["creator"]]
    assert collections.Counter(task["kind"] for task in busy).keys() == {"clone", "fork", "vfork"}
    for task in busy:
        name, total = rows[task["tid"]]
        assert name.lstrip("▾▸") == f"{task['kind']}{task['comm']} {task['tid']}"
        share = 100 * task["subtree_weight"] / tree["events"][0]["weight"]
        assert float(total[:-1]) == pytest.approx(share, abs=0.06)

    parent = next(task for task in busy if task["comm"] == "spawn_kinds")
    page.click_row("family-list", f" {parent['tid']}")
    assert samples_in(page.text("#totals")) == parent["subtree_samples"]
    page.one("#with-children").click()
    assert samples_in(page.text("#totals")) == parent["samples"]

    link = tree.task(comm="B")
    page.one("#with-children").click()
    page.click_row("family-list", f"B {link['tid']}")
    assert samples_in(page.text("#totals")) == link["subtree_samples"]


def test_without_stacks_functions_are_under_their_images(recorder, copy_recording, basic, unit, open_page):
    copy_recording(basic, unit)
    page = open_page()
    page.press("DOWN", "DOWN", "DOWN")
    assert page.text("#flame-status .name") == "hot75"
    assert samples_in(page.text("#flame-status")) == functions_reported(recorder)["hot75"][1]
    assert "no call stacks" in page.text("#warning")

    page.one("#search").send_keys("/^hot..$/")
    for title, first in [("name", "hot25"), ("name", "hot75"), ("self", "hot75"), ("self", "hot25"),
                         ("total", "hot75")]:
        page.one(f"#sort-{title}").click()
        assert list(functions_shown(page))[0] == first


def test_a_span_of_time_filters_the_rest(recorder, basic, open_page):
    recorder.run("operf", "-g", basic, 1200)  # hot25 starts after 3.6 s of CPU time, three windows at least.
    page = open_page()
    total = samples_in(page.text("#totals"))
    page.one("#activity-bars").send_keys("")
    page.press("ENTER")
    first = samples_in(page.text("#totals"))
    assert 0 < first == samples_in(page.text("#activity-status")) < total / 2
    assert functions_shown(page).keys() & {"hot75", "hot25"} == {"hot75"}

    beyond_the_end = page.one("#activity-bars").size["width"] + 2
    held = page.pointing_at("#activity-bars", 0.002, 10).click_and_hold()
    held.move_by_offset(beyond_the_end, 0).release().perform()
    assert samples_in(page.text("#totals")) == total
    assert re.fullmatch(r"[\d:]{8} to [\d:]{8} ✕", page.text("#filters"))


def test_selectors_leave_the_rest_out_of_the_file(recorder, workloads, basic, unit, open_page):
    other = workloads.build("recursion.c")
    recorder.run("operf", "-g", "sh", "-c", f"{basic} {unit / 4} s3cret; {other} 50 2; true")
    page = open_page("comm:basic", "-i", "hot25")
    assert samples_in(page.text("#totals")) == folded(recorder, "comm:basic", "-i", "hot25").total()
    text = (recorder.home / "page.html").read_text()
    assert "The loop of hot25" in text
    assert not re.search("s3cret|descend\"|/recursion", text)

    page = open_page("--no-source")
    page.click_row("function-list", "hot75")
    assert "--no-source" in page.text("#source-problem")
    assert "The loop of" not in (recorder.home / "page.html").read_text()


@pytest.mark.root
def test_command_lines_are_there_on_request(recorder, basic, open_page):
    recorder.run("operf", "sh", "-c", f"{basic} 20 s3cret; true")
    page = open_page("--cmdline")
    assert page.all("#family-list .rows .name")[-1].get_attribute("title").endswith("basic 20 s3cret")


def test_changed_source_is_said_to_be_so(recorder, workloads, open_page):
    source = recorder.home / "basic.c"
    source.write_text((workloads.sources / "basic.c").read_text())
    recorder.run("/usr/bin/gcc", "-g", "-I", workloads.sources, source, "-o", "basic")
    recorder.run("operf", "./basic", 30)
    source.write_text("\n" + source.read_text())
    page = open_page()
    page.click_row("function-list", "hot75")
    assert "may be shown on the wrong lines" in page.text("#source-problem")


def test_odd_names_stay_text(recorder, workloads, open_page):
    recorder.run("operf", "-g", workloads.build("odd_names.c"), 40)
    page = open_page()
    tasks = "\n".join(name for name, _, _ in page.rows("family-list"))
    for name in ("</script><b>", "<!--<script>", r"new\x0aline", r"bad\xff\xfe", 'café "q"', r"\x1b[31mred"):
        assert name in tasks
    page.click_row("function-list", "=odd<i>;,'&name")
    source = page.one("#source-list").get_attribute("textContent")
    assert '</script><b id="injected"> & ]]> The marked line.' in source
    assert page.all("b, i, #injected") == []


def test_many_distinct_stacks(recorder, workloads, scale, open_page):
    program = workloads.build("many_stacks.c")
    recorder.run("operf", "-g", "--frequency=5000", "--stack-size=2048", program, 2500 * scale)
    stacks = folded(recorder)
    assert len(stacks) > 5000 * scale
    page = open_page()
    assert_same_costs(functions_shown(page), functions_reported(recorder), "leaf")
    page.one("#search").send_keys("/step[0-3]/")
    steps = {f"step{number}" for number in range(4)}
    assert functions_shown(page).keys() == steps
    assert_same_costs(functions_shown(page), functions_reported(recorder), *steps)
    through_any = sum(count for stack, count in stacks.items() if steps & set(stack))
    assert samples_in(page.text("#matches")) == through_any


@pytest.mark.sanitized
def test_a_session_of_oprofiles(recorder, basic, open_page):
    demo = Demo(recorder.home / "root")
    page = open_page(*demo.options)
    assert samples_in(page.text("#totals")) == recorder.report(*demo.options)["samples"]
    assert list(functions_shown(page))[0] == "heavy"
    assert "still running" not in page.browser.page_source
    assert not page.one("#activity").is_displayed()  # It has no times.

    recorder.run("operf", "-e", "cpu-clock", basic, 20)
    page = open_page(f"session:{demo.session_dir},./oprofile_data", demo.options[1])
    assert len(page.all("#event option")) == 2
    for option in page.all("#event option"):
        option.click()
        assert re.search(r"Peak \d", page.text("#activity"))
        assert "1970" not in page.text("#activity")


def test_a_narrow_window_keeps_names_ids_and_buttons(recorder, basic, open_page):
    def is_whole(element):
        return page.browser.execute_script(
            "const [inner, outer] = [arguments[0], arguments[0].closest('.name, .bar')]"
            "  .map(element => element.getBoundingClientRect());"
            "return inner.width > 0 && inner.right <= outer.right + 1", element)
    program = shutil.copy(basic, recorder.home / "a_rather_long_name")
    recorder.run("operf", program, 20)
    page = open_page()
    size = page.browser.get_window_size()
    page.browser.set_window_size(500, 900)
    try:
        assert page.all("#function-list .rows .name")[0].size["width"] > 100
        assert is_whole(page.one("#family-list .name .faint"))
        assert is_whole(page.one("#reset-zoom"))
    finally:
        page.browser.set_window_size(size["width"], size["height"])


def test_each_event_has_its_own_numbers(recorder, workloads, open_page):
    recorder.run("operf", "-e", "cpu-clock,page-faults:10", workloads.build("page_faults.c"), 20000)
    page = open_page()
    for option, event in zip(page.all("#event option"), recorder.report()["events"], strict=True):
        option.click()
        assert (option.text, samples_in(page.text("#totals"))) == (event["name"], event["samples"])


def test_shares_can_be_of_the_grand_total(recorder, copy_recording, basic, open_page):
    copy_recording("-g", basic, 60)
    share = recorder.report("-l").shares("symbol")["hot25"]
    kept = folded(recorder, "-i", "hot25", "-x")  # Now and then it is sampled as it reads the clock.
    own_share = 100 * sum(count for stack, count in kept.items() if stack[-1] == "hot25") / kept.total()
    assert own_share > 90
    for options, expected in (([], own_share), (["-%"], share)):
        page = open_page("-i", "hot25", "-x", *options)
        (own,) = [own for own, _, name, _ in page.rows("function-list") if name == "hot25"]
        assert float(own.split()[1].rstrip("%")) == pytest.approx(expected, abs=0.06)
        assert "the filters left" in page.one("#totals").get_attribute("title")
