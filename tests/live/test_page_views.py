"""The HTML page's address, search, recursion and layout, in a real browser."""

import shutil

import pytest

from .support.browser import samples_in
from .support.stacks import folded, through
from .test_html_page import at_frame, functions_shown, open_page  # noqa: F401


@pytest.fixture
def several(recorder, copy_recording, workloads):
    """A pool of threads, a program that renames itself, deep recursion, and a hundred functions."""
    commands = [f"{workloads.build(source)} {arguments}" for source, arguments in (
        ("thread_pool.c", 15), ("renames.c", 25), ("mutual_recursion.c", "150 30"), ("spread.c", 200))]
    copy_recording("-g", "--event=cpu-clock", "sh", "-c", "; ".join([*commands, "true"]))
    return recorder


def what_is_shown(page):
    return page.browser.execute_script("""
        const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
        return [all("#totals, #filters, #matches, #flame-status, #source:not([hidden]), [aria-sort]," +
                    "[aria-pressed=true], [aria-selected=true], #function-list .rows", (e) => e.textContent),
                all("input", (input) => [input.value, input.checked])];""")


def names_downwards(page, count):
    """Of the boxes beneath the cursor, along the widest branch."""
    page.one("#flame-scroll").send_keys("")
    names = []
    for _ in range(count):
        page.press("DOWN")
        names.append(page.text("#flame-status .name"))
    return names


def test_reload_back_and_a_copied_address_keep_the_view(several, open_page):  # noqa: F811
    page = open_page()
    steps = [lambda: page.click_row("family-list", "mutual_recursi"),
             lambda: page.one("#with-children").click(),
             lambda: page.one("#fold").click(),
             lambda: at_frame(page, 3, 0.5).click().perform(),
             lambda: page.one("#search").send_keys("/p.ng|<b>&#=%/"),
             lambda: page.one("#sort-name").click(),
             lambda: page.click_row("function-list", "pong"),
             lambda: page.one("#bottom-up").click(),
             lambda: page.one("#merge").click(),
             lambda: page.pointing_at("#activity-bars", 0.5, 10).click().perform()]
    views = [(page.browser.current_url, what_is_shown(page))]
    for step in steps:
        step()
        views.append((page.browser.current_url, what_is_shown(page)))
        assert views[-1][1] != views[-2][1]
    page.browser.refresh()
    for _, shown in reversed(views[1:]):
        assert what_is_shown(page) == shown
        page.back()
    assert what_is_shown(page) == views[0][1]
    for address, shown in (views[7], views[-1]):
        page.reopen(address)
        assert what_is_shown(page) == shown
    assert page.all("b") == []


def test_an_address_suits_a_new_page_or_says_what_it_lacks(several, open_page):  # noqa: F811
    page = open_page()
    page.press("/", "bottom", "ENTER", "n", "ENTER")
    address, status = page.browser.current_url, page.text("#flame-status .name")
    page = open_page("comm:mutual_recursio")
    page.reopen(address)
    assert page.text("#flame-status .name") == page.text("#source-title") == status == "bottom"

    page.reopen(address.split("#")[0] + "#function=<b>&task=x&time=0-9999&zoom=.&range=9-1&sort=valueOf")
    assert page.text("#notice") == \
        "This profile lacks the task and time and function and zoom and range and sort in the address."
    assert "bottom" in functions_shown(page)


def test_graphs_start_at_the_process_and_search_finds_it(several, open_page):  # noqa: F811
    def samples_of(comm):
        return several.report("--tree", "--group-by=process").task(comm=comm)["subtree_samples"]
    page = open_page()
    page.press("DOWN")
    towers = {}
    for _ in range(6):
        towers[page.text("#flame-status .name")] = samples_in(page.text("#flame-status"))
        page.press("RIGHT")
    assert towers.keys() - {"sh"} == {"thread_pool", "renames", "mutual_recursio", "spread"}
    # Until its exec, each process is the shell.
    assert towers["thread_pool"] == pytest.approx(samples_of("thread_pool"), abs=3)

    page.press("/", "renames")
    program, image = (button.text for button in page.all("#matches button"))
    assert program.startswith("1 program in") and samples_in(program) == towers["renames"]
    assert image.startswith("1 image in")
    assert list(functions_shown(page))[:2] == ["as_hen", "as_egg"]
    assert "hen (renames)" in page.text("#family-list")

    page.press("ESCAPE", "/", "libc")
    assert "clock_gettime" not in functions_shown(page) and "start_thread" not in functions_shown(page)
    page.all("#matches button")[-1].click()
    assert page.one("#search").get_property("value") == "image:libc"
    assert "start_thread" in functions_shown(page) and "job" not in functions_shown(page)


def test_all_its_callers_has_those_of_recursion_and_follows_the_pick(several, open_page):  # noqa: F811
    stacks = folded(several)
    page = open_page()
    page.press("b", "/", "/^(ping|job)$/")
    page.click_row("function-list", "ping")
    page.one("#merge").click()
    assert samples_in(page.text("#flame-status")) == through(stacks, "ping")
    assert names_downwards(page, 3) == ["pong", "ping", "pong"]
    page.press("ENTER")
    assert page.text("#flame-status .name") == page.text("#source-title") == "pong"
    assert not page.one("#reset-zoom").is_enabled()

    page.click_row("function-list", "job")
    assert page.text("#flame-status .name") == "job"
    assert names_downwards(page, 1) == ["worker"]
    page.one("#close-source").click()
    assert (page.text("#flame-status .name"), page.one("#merge").is_enabled()) == ("all", False)


def test_recursion_folds(several, open_page):  # noqa: F811
    stacks = folded(several, "comm:mutual_recursio")
    page = open_page("comm:mutual_recursio")
    page.press("r")
    depth = next(stack for stack in stacks if "bottom" in stack).index("main") + 1
    assert names_downwards(page, depth + 2)[-3:] == ["main", "ping", "bottom"]
    assert samples_in(page.text("#flame-status")) == through(stacks, "bottom")
    page.press("b")
    assert names_downwards(page, 3) == ["bottom", "ping", "main"]

    page.press("b", "/", "pong", "ENTER", "ENTER", "m")
    assert samples_in(page.text("#flame-status")) == through(stacks, "pong")
    assert names_downwards(page, 2) == ["ping", "bottom"]


def test_search_leads_to_matches_that_are_deep_or_narrow(several, open_page):  # noqa: F811
    page = open_page()
    page.press("/", "bottom")
    assert page.one("#flame-scroll").get_property("scrollTop") > 1000

    narrow = [name for name in set().union(*folded(several)) if name.startswith("step_1")]
    page.press("ESCAPE", "/", "/^step_1/")
    reached = []
    for _ in narrow:
        page.one("#next-match").click()
        reached.append(page.text("#flame-status .name"))
    assert sorted(narrow) == sorted(reached) and len(narrow) > 3
    assert page.one("#reset-zoom").is_enabled()
    page.one("#previous-match").click()
    assert page.text("#flame-status .name") in narrow


def test_what_finds_nothing_says_so(recorder, basic, open_page):  # noqa: F811
    recorder.run("operf", "sh", "-c", f"{basic} 10; sleep 1.1; true")
    page = open_page()
    page.press("/", "/(hot/")
    assert page.text("#matches").startswith("Invalid expression: ")
    assert "hot75" in functions_shown(page)
    page.press("ESCAPE", "/", "no such thing")
    assert (page.text("#matches"), page.text("#function-list .empty")) == \
        ("Nothing matches", "No function matches.")

    page.press("ESCAPE", "/", "hot75")
    page.click_row("family-list", "basic")
    page.pointing_at("#activity-bars", 0.99, 10).click().perform()
    assert page.text("#flame-empty") == page.text("#function-list .empty")
    assert page.text("#flame-empty").endswith("in the picked tasks and time.")
    assert page.text("#matches") == "Nothing matches in the picked tasks and time"

    page.one("#show-accounting").click()
    assert "the whole session" in page.text("#accounts-scope")
    page = open_page("time:-1h..")
    page.press("a")
    assert "whole session" not in page.text("#accounting") and "time span 20" in page.text("#accounts-scope")


def test_the_table_starts_at_its_top_after_a_pick(several, open_page):  # noqa: F811
    page = open_page()
    for pick in (lambda: at_frame(page, 2, 0.5).click().perform(),
                 lambda: page.click_row("family-list", "spread"),
                 lambda: page.pointing_at("#activity-bars", 0.9, 10).click().perform()):
        page.one("#function-list").send_keys("")
        page.press("END")
        assert page.one("#function-list").get_property("scrollTop") > 0
        pick()
        assert page.one("#function-list").get_property("scrollTop") == 0


def test_nothing_is_cut_off_at_1280_by_720(recorder, workloads, open_page):  # noqa: F811
    program = shutil.copy(workloads.build("mutual_recursion.c"), recorder.home / "wide_WWW_program")
    shutil.copy("/bin/sh", recorder.home / "x86_64-linux-gnu-sh")
    (recorder.home / "nest").write_text(
        f'if [ $1 = 0 ]; then {program} 150 0; else ./x86_64-linux-gnu-sh nest $(($1 - 1)); fi; true')
    recorder.run("operf", "-g", "sh", "nest", 8)
    page = open_page()
    with page.sized(1280, 720):
        page.reopen()
        names = page.all("#family-list .comm")
        assert len(names) >= 10
        assert [name.text for name in names
                if name.get_property("scrollWidth") > name.get_property("clientWidth")] == []
        # The graph is eight rows deep, and leaves the rest to the source.
        assert page.one("#lower").size["height"] > page.one("#flame").size["height"]
        page.click_row("function-list", "bottom")
        (line,) = [line for line in page.all("#source-rows .text") if "so long" in line.text]
        assert line.get_property("scrollWidth") <= line.get_property("clientWidth")
        assert page.is_in_view(line, page.one("#source-list"))
